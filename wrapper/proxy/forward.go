package proxy

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

// forwardPlain passes on a request without TLS, which never gets a real value.
func (p *proxy) forwardPlain(w http.ResponseWriter, r *http.Request) {
	e := newEvent(r.URL.Host, r.Method)
	if t, ok := hosts.ParseTarget(net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80"))); ok {
		e.Problem = p.nearMiss(t, "use https", "this is plain HTTP")
	}
	rewrite := func(r *httputil.ProxyRequest) { keepForwarded(r.In.Header, r.Out.Header) }
	p.forward(newAnswer(w, &forms{}), r, &e, p.upstream.plain, rewrite, func(*http.Response) error { return nil })
}

// forwardListed has the connection alone say where a request goes. A proxy would go by its Host.
func (p *proxy) forwardListed(w http.ResponseWriter, r *http.Request, t target) {
	if r.Method == http.MethodConnect {
		p.fail(w, newEvent(t.String(), r.Method), http.StatusMethodNotAllowed, newProblem("connect to the host itself", "CONNECT is not passed on to the caller's proxy"))
		return
	}
	r.Host = strings.TrimSuffix(t.String(), ":80")
	r.URL.Scheme, r.URL.Host, r.URL.Opaque, r.URL.User = "http", r.Host, "", nil
	p.forwardPlain(w, r)
}

// forwardSecret passes on a request from inside a tunnel. The tunnel alone says where it goes, and no redirect is followed.
func (p *proxy) forwardSecret(w http.ResponseWriter, r *http.Request, s *site) {
	e := newEvent(s.Authority(), r.Method)
	if r.Method == http.MethodConnect || r.Method == http.MethodTrace {
		p.fail(w, e, http.StatusMethodNotAllowed, newProblem("use another method", "%s is not passed on to a secret's host", r.Method))
		return
	}
	rewrite := func(r *httputil.ProxyRequest) {
		out := r.Out
		out.URL.Scheme, out.URL.Host, out.URL.Opaque, out.URL.User = "https", s.String(), "", nil
		// A server that shares its address with others would hand the request to whoever Host names.
		if out.Host != s.String() {
			out.Host = s.Authority()
		}
		e.Secrets = swap(out.Header, s.secrets)
		if keepForwarded(r.In.Header, out.Header); e.Secrets != nil {
			p.warn(e, dropOtherHosts(out.Header, s.target))
		}
		askForReadable(out.Header)
	}
	late := func() {
		p.warn(e, newProblem("have the server send it without compression", "a compressed answer was broken off, since it holds a secret's real value"))
	}
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { p.connected(s.target) }}))
	p.forward(newAnswer(w, s.forms), r, &e, p.upstream.secure[r.ProtoMajor], rewrite, func(res *http.Response) error {
		if res.StatusCode == http.StatusSwitchingProtocols {
			s.forms.cleanHeader(res.Header) // these do not pass through WriteHeader
		}
		if res.StatusCode == http.StatusUnauthorized && e.Secrets == nil {
			e.Problem = whyNoValue(r, s.secrets)
		}
		return makeReadable(res, s.forms, late)
	})
}

// forward streams a request and its answer, and logs them.
func (p *proxy) forward(a *answer, r *http.Request, e *event, transport http.RoundTripper, rewrite func(*httputil.ProxyRequest), inspect func(*http.Response) error) {
	defer a.stop() // the end of an answer that broke off may be the start of a value
	body := &watchedBody{ReadCloser: r.Body}
	if body.ended.Store(r.ContentLength == 0); r.ContentLength != 0 {
		_ = http.NewResponseController(a.ResponseWriter).EnableFullDuplex() // HTTP/2 always is
	}
	closeIfUnread := func(h http.Header) {
		if !body.ended.Load() && r.ProtoMajor == 1 {
			h.Set("Connection", "close") // what is left of it must not pass for the next request
		}
	}
	var server net.Conn
	r = r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { server = got.Conn }}))
	(&httputil.ReverseProxy{
		Transport: transport, BufferPool: buffers, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.Out.URL.RawQuery = r.In.URL.RawQuery; r.Out.Body != nil {
				body.ReadCloser, r.Out.Body = r.Out.Body, body
			}
			rewrite(r)
		},
		ModifyResponse: func(res *http.Response) error {
			endsWithConn := res.ProtoMajor == 1 && res.ContentLength < 0 && len(res.TransferEncoding) == 0 // inspect may drop the length
			if err := inspect(res); err != nil {
				return err
			}
			watchEnd(res, r, func() bool { return endsWithConn && endedUnclosed(server) }, e.Host, func(why *problem) { p.warn(*e, why) })
			closeIfUnread(res.Header)
			a.left, e.Status = res.ContentLength, res.StatusCode
			p.log(*e)
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			closeIfUnread(w.Header())
			e.routine = r.Context().Err() != nil // the child has left
			p.fail(w, *e, http.StatusBadGateway, explain(e.Host, err))
		},
	}).ServeHTTP(a, r)
	a.finish()
}

// A watchedBody knows whether a request has been read to its end.
type watchedBody struct {
	io.ReadCloser
	ended atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

const bufferSize = 64 << 10

type bufferPool struct{ pool sync.Pool }

var buffers = &bufferPool{sync.Pool{New: func() any { return new([bufferSize]byte) }}}

func (b *bufferPool) Get() []byte    { return b.pool.Get().(*[bufferSize]byte)[:] }
func (b *bufferPool) Put(buf []byte) { b.pool.Put((*[bufferSize]byte)(buf)) }
