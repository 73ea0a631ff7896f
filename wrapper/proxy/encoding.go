package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"sync"
)

// askForReadable keeps a request from asking for an answer in which a value could pass unseen.
func askForReadable(h http.Header) {
	accepted := "identity"
	if strings.Contains(h.Get("Accept-Encoding"), "gzip") && h.Get("Range") == "" { // a part of it cannot be unpacked
		accepted = "gzip"
	}
	h.Set("Accept-Encoding", accepted)
	h.Del("Grpc-Accept-Encoding")
	h.Del("Sec-Websocket-Extensions")
	if !strings.EqualFold(h.Get("Upgrade"), "websocket") {
		h.Del("Upgrade")
		h.Del("Connection")
	}
}

// makeReadable unpacks an answer as it is read, or returns a *problem.
func makeReadable(res *http.Response) error {
	encoding := strings.ToLower(strings.Join(res.Header.Values("Content-Encoding"), ","))
	packedInside := res.Header.Get("Sec-Websocket-Extensions") != "" || strings.TrimPrefix(res.Header.Get("Grpc-Encoding"), "identity") != ""
	packed := res.Body
	var open func() (io.Reader, error)
	switch {
	case packedInside:
	case encoding == "" || encoding == "identity" || res.Body == http.NoBody || res.ContentLength == 0 || res.Request.Method == http.MethodHead:
		return nil
	case res.StatusCode == http.StatusPartialContent || res.StatusCode == http.StatusSwitchingProtocols:
	case encoding == "gzip" || encoding == "x-gzip":
		open = func() (io.Reader, error) { return gzip.NewReader(packed) }
	case encoding == "deflate":
		open = func() (io.Reader, error) { return zlib.NewReader(packed) }
	}
	if open == nil {
		return newProblem("have the server answer whole, with gzip or without compression", "the answer is compressed in a way that cannot be searched for a secret, so it is withheld")
	}
	res.Body, res.ContentLength = unpacked{packed, sync.OnceValues(open)}, -1
	res.Header.Del("Content-Encoding")
	res.Header.Del("Content-Length")
	return nil
}

// An unpacked body is opened at its first read, so that the headers need not wait for it.
type unpacked struct {
	io.Closer
	reader func() (io.Reader, error)
}

func (u unpacked) Read(p []byte) (int, error) {
	r, err := u.reader()
	if err != nil {
		return 0, err
	}
	return r.Read(p)
}
