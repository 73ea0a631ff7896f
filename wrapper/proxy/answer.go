package proxy

import (
	"bufio"
	"net"
	"net/http"
)

// An answer is the one way by which a server's headers, body and trailers reach the child. It takes
// the values out, and sends each piece on at once.
type answer struct {
	http.ResponseWriter
	filter
	left int64 // of the body, or negative if that is not known
}

func newAnswer(w http.ResponseWriter, f *forms) *answer {
	return &answer{ResponseWriter: w, filter: filter{forms: f, to: flushed{w}}, left: -1}
}

type flushed struct{ http.ResponseWriter }

func (f flushed) Write(p []byte) (int, error) {
	n, err := f.ResponseWriter.Write(p)
	f.ResponseWriter.(http.Flusher).Flush()
	return n, err
}

func (a *answer) WriteHeader(status int) {
	h := a.Header()
	if a.forms.cleanHeader(h); h["Content-Type"] == nil {
		h["Content-Type"] = nil // or net/http would guess one
	}
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Write(p []byte) (int, error) {
	a.left -= int64(len(p))
	return a.write(p, a.left == 0)
}

// Flush is for the headers of a stream whose body has not begun.
func (a *answer) Flush() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ResponseWriter.(http.Flusher).Flush()
}

// finish follows a body that has ended as it should, and its trailers.
func (a *answer) finish() {
	_, _ = a.write(nil, true) // a child that has left needs no more
	a.forms.cleanHeader(a.Header())
}

// Hijack is for a WebSocket. A server's frames are not masked, so the filter works on them as they are.
func (a *answer) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(a.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	a.to = conn
	return &filteredConn{afterBuffer(conn, buffered.Reader), &a.filter}, buffered, nil
}

type filteredConn struct {
	net.Conn
	filter *filter
}

func (c *filteredConn) Write(p []byte) (int, error) { return c.filter.Write(p) }

func (c *filteredConn) Close() error {
	_, _ = c.filter.write(nil, true)
	return c.Conn.Close()
}
