package proxy

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync/atomic"
)

// An endingConn lies below a server's TLS, and knows whether it has ended before that was closed. crypto/tls does not tell.
type endingConn struct {
	net.Conn
	ended atomic.Bool
}

func (c *endingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == io.EOF {
		c.ended.Store(true)
	}
	return n, err
}

func endedUnclosed(server net.Conn) bool {
	secured, ok := server.(*tls.Conn)
	if !ok {
		return false
	}
	below, ok := secured.NetConn().(*endingConn)
	return ok && below.ended.Load()
}

// watchEnd warns of an answer that may be cut, where the child cannot see that as it would without the proxy.
// The answer is to request r, and unsure reports whether nothing has marked its end.
func watchEnd(res *http.Response, r *http.Request, unsure func() bool, host string, warn func(*problem)) {
	if res.ContentLength >= 0 || res.Body == http.NoBody || res.StatusCode == http.StatusSwitchingProtocols {
		return
	}
	res.Body = &endingBody{res.Body, func(err error) {
		switch {
		case err == io.EOF && unsure():
			warn(newProblem("check that it is whole, and have the server send Content-Length",
				"an answer of %s may be cut short, since it has no length and ended without the close of its TLS", host))
		case err != io.EOF && !r.ProtoAtLeast(1, 1) && r.Context().Err() == nil:
			warn(newProblem("try again, with HTTP/1.1", "an answer of %s was cut short, which a client of HTTP/1.0 cannot see", host))
		}
	}}
}

type endingBody struct {
	io.ReadCloser
	end func(error)
}

func (b *endingBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.end(err)
	}
	return n, err
}
