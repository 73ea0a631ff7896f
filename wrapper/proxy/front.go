package proxy

import (
	"bufio"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

// ServeHTTP answers what a client sends to the proxy itself.
func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	scheme, login, _ := strings.Cut(r.Header.Get("Proxy-Authorization"), " ")
	e := newEvent(r.Host, r.Method)
	t, valid := hosts.ParseTarget(r.Host)
	switch {
	case !strings.EqualFold(scheme, "Basic") || subtle.ConstantTimeCompare([]byte(login), []byte(p.login)) != 1:
		e.routine = true // a client may ask without the login first, and a stranger can reach the port
		w.Header().Set("Proxy-Authenticate", `Basic realm="hermex"`)
		p.fail(w, e, http.StatusProxyAuthRequired, newProblem("use the whole address in HTTPS_PROXY, with its login", "this proxy serves only the launch that it was started for"))
	case r.Method == http.MethodConnect && valid:
		p.tunnel(w, r, t)
	case r.Method == http.MethodConnect:
		p.fail(w, e, http.StatusBadRequest, newProblem("give HOST:PORT, with the name in ASCII", "a tunnel cannot lead there"))
	case r.URL.Scheme == "http" && r.URL.Host != "":
		p.forwardPlain(w, r)
	default:
		p.fail(w, e, http.StatusBadRequest, newProblem("have the client open a tunnel with CONNECT for an https address", "outside a tunnel, this proxy takes only http addresses"))
	}
}

// fail gives the child a problem as an HTTP error.
func (p *proxy) fail(w http.ResponseWriter, e event, status int, why *problem) {
	e.Status = status
	p.warn(e, why)
	http.Error(w, strings.TrimSuffix(forChild(why), "\n"), status)
}

// warn tells the launcher of what was not passed on, if there is a cause.
func (p *proxy) warn(e event, why *problem) {
	if e.Problem, e.failed = why, true; why != nil {
		p.log(e)
	}
}

// tunnel reads a connection to a secret's host, and passes any other on as it is.
func (p *proxy) tunnel(w http.ResponseWriter, r *http.Request, t target) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	const established = "HTTP/1.1 200 Connection established\r\n\r\n"
	child, e := afterBuffer(conn, buffered.Reader), newEvent(t.Authority(), r.Method)
	if s := p.siteOf(t); s != nil {
		// The server is reached at the first request, where a client shows what has failed.
		_, _ = io.WriteString(child, established) // a failure shows in the handshake
		p.intercept(child, s)
		return
	}
	defer child.Close()
	server, err := p.upstream.dial(r.Context(), t.String())
	if errors.As(err, &e.Problem) {
		e.Status, e.failed, e.routine = http.StatusBadGateway, true, r.Context().Err() != nil
		p.log(e)
		// Of the answer to CONNECT, most clients show the first line at best.
		line := strings.Join(strings.Fields(forChild(e.Problem)), " ")
		fmt.Fprintf(child, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", e.Status, line, len(forChild(e.Problem)), forChild(e.Problem))
		return
	}
	defer server.Close()
	e.Status, e.Problem = http.StatusOK, p.nearMiss(t, "add the host with this port to its hosts, if it is to go there", "its hosts do not have this port")
	p.log(e)
	_, _ = io.WriteString(child, established)
	sent := make(chan struct{})
	go func() { pump(server, child); close(sent) }()
	pump(child, server)
	<-sent
}

// nearMiss explains why a request to a secret's host did not get the value, or returns nil for any other host.
func (p *proxy) nearMiss(t target, hint, why string) *problem {
	for _, s := range *p.secrets.Load() {
		if _, host := goesTo(s, t); host {
			return newProblem(hint, "the real value of %s is not sent, since %s", s.Name, why)
		}
	}
	return nil
}

// pump copies one direction of a tunnel, and passes its end on. A failure ends both directions.
func pump(to, from net.Conn) {
	_, err := io.Copy(to, from)
	if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
		to.Close()
		from.Close()
	}
}

// afterBuffer returns a connection that first yields what has been read ahead from it.
func afterBuffer(conn net.Conn, ahead *bufio.Reader) net.Conn {
	if ahead.Buffered() == 0 {
		return conn // the kernel can then copy between two sockets
	}
	early, _ := ahead.Peek(ahead.Buffered())
	return &replayed{conn, io.MultiReader(strings.NewReader(string(early)), conn)}
}

type replayed struct {
	net.Conn
	reader io.Reader
}

func (c *replayed) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *replayed) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
