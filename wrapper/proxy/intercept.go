package proxy

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"syscall"
)

// A site is where one tunnel leads, if that is among the secrets' hosts.
type site struct {
	target
	secrets []secret // those that are for it
	forms   *forms   // of every secret
}

// siteOf returns nil for a target that no secret is for.
func (p *proxy) siteOf(t target) *site {
	s := &site{target: t}
	for _, secret := range *p.secrets.Load() {
		if exactly, _ := goesTo(secret, t); exactly {
			s.secrets = append(s.secrets, secret)
		}
	}
	if s.secrets == nil {
		return nil
	}
	s.forms = newForms(slices.Concat(s.secrets, *p.secrets.Load())) // of two with one value, the site's own stand-in comes back
	return s
}

// A siteConn is the child's end of a tunnel, below TLS.
type siteConn struct {
	net.Conn
	site *site
}

// intercept answers the child's TLS in the name of the tunnel's host, whichever name the child asks for.
func (p *proxy) intercept(child net.Conn, s *site) {
	conn := tls.Server(siteConn{child, s}, &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return p.authority.certify(s.Host) },
		// HTTP/1.1 is the faster on loopback, so HTTP/2 is for a client that has nothing else, such as gRPC's.
		NextProtos: []string{"http/1.1", "h2", "http/1.0"}, SessionTicketsDisabled: true,
	})
	err := conn.Handshake()
	if err == nil {
		p.inner.conns <- conn
		return
	}
	defer child.Close()
	e := newEvent(s.Authority(), http.MethodConnect)
	e.Status, e.failed = http.StatusBadRequest, true
	e.routine = errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) // a spare connection was dropped
	e.Problem = newProblem("have it trust the certificates in the file that SSL_CERT_FILE names", "the child's client gave up the TLS handshake: %s", reason(err))
	notTLS := errors.As(err, new(tls.RecordHeaderError))
	if notTLS {
		e.Problem = newProblem("use https", "%s is a secret's host, so a tunnel to it carries only TLS", s.Authority())
	}
	if p.log(e); notTLS {
		fmt.Fprintf(child, "HTTP/1.0 400 Bad Request\r\nContent-Length: %d\r\n\r\n%s", len(forChild(e.Problem)), forChild(e.Problem))
	}
}

// A plainConn is one of a child's network that speaks HTTP, and goes through the caller's proxy.
type plainConn struct {
	net.Conn
	target target
}

type connKey struct{}

// innerServer serves the requests inside those tunnels and connections.
func (p *proxy) innerServer() *http.Server {
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch conn := r.Context().Value(connKey{}).(type) {
			case *tls.Conn:
				p.forwardSecret(w, r, conn.NetConn().(siteConn).site)
			case plainConn:
				p.forwardListed(w, r, conn.target)
			}
		}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		DisableGeneralOptionsHandler: true, ErrorLog: quiet,
	}
}

// A handover is a listener whose connections come from this process.
type handover struct{ conns chan net.Conn }

func (h handover) Accept() (net.Conn, error) { return <-h.conns, nil }
func (handover) Close() error                { return nil }
func (handover) Addr() net.Addr              { return new(net.TCPAddr) }
