package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	socks "golang.org/x/net/proxy"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// patience bounds the making of a connection, and nothing after that.
const patience = 30 * time.Second

var direct = &net.Dialer{Timeout: patience}

// useProxies gives the caller's variables to net/http, which reads them from this process's environment once.
func useProxies(settings map[string]string) *problem {
	variables, err := standin.Upstreams(settings)
	if err != nil {
		return &problem{Message: fault.From(err).Message, Hint: fault.From(err).Hint}
	}
	for name, value := range variables {
		_ = os.Setenv(name, value) // it came from a variable
	}
	return nil
}

// An upstream reaches servers as the caller would.
type upstream struct {
	roots func() *x509.CertPool

	// A network has its own way to reach a server without a proxy, and judges one before the caller's proxy is asked for it.
	direct func(ctx context.Context, network, address string) (net.Conn, error)
	vet    func(ctx context.Context, address string) error
	plain  *http.Transport
	// secure is by the major version of HTTP. A request goes on in the one in which it came.
	secure map[int]*http.Transport
}

func newUpstream(roots func() []byte) *upstream {
	u := &upstream{roots: sync.OnceValue(func() *x509.CertPool {
		pool := x509.NewCertPool()
		pool.AppendCertsFromPEM(roots())
		return pool
	})}
	u.direct, u.vet = direct.DialContext, func(context.Context, string) error { return nil }
	transport := func() *http.Transport {
		return &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 64, MaxIdleConns: 256, IdleConnTimeout: 90 * time.Second, ExpectContinueTimeout: time.Second}
	}
	u.plain, u.secure = transport(), map[int]*http.Transport{1: transport(), 2: transport()}
	u.plain.Proxy, u.plain.DialContext = http.ProxyFromEnvironment, direct.DialContext
	u.plain.DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) { // only ever to the caller's proxy
		return u.connect(ctx, &url.URL{Scheme: "https", Host: address})
	}
	u.secure[2].ForceAttemptHTTP2 = true
	for version, protocols := range map[int][]string{1: {"http/1.1"}, 2: {"h2", "http/1.1"}} {
		u.secure[version].DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := u.dial(ctx, address)
			if err != nil {
				return nil, err
			}
			host, _, _ := net.SplitHostPort(address)
			return u.verify(ctx, conn, host, host, protocols)
		}
	}
	return u
}

// proxyFor returns the caller's, or nil.
func proxyFor(scheme, address string) *url.URL {
	via, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: scheme, Host: address}}) // it fails only under CGI
	return via
}

// dial returns a connection to a server, or a *problem.
func (u *upstream) dial(ctx context.Context, address string) (net.Conn, error) {
	return u.dialVia(ctx, proxyFor("https", address), address)
}

func (u *upstream) dialVia(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if via == nil {
		conn, err := u.direct(ctx, "tcp", address)
		if refusal := new(problem); errors.As(err, &refusal) {
			return nil, refusal
		} else if err != nil {
			return nil, unreachable(address, err)
		}
		return conn, nil
	}
	if err := u.vet(ctx, address); err != nil {
		return nil, err
	}
	conn, err := u.dialThrough(ctx, via, address)
	if err != nil && !errors.As(err, new(*problem)) {
		err = newProblem("check HTTPS_PROXY and NO_PROXY as hermex gets them", "cannot reach %s through the caller's proxy: %v", address, reason(err))
	}
	return conn, err
}

func (u *upstream) dialThrough(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	if strings.HasPrefix(via.Scheme, "socks") {
		dialer, err := socks.FromURL(via, socks.Direct)
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := u.connect(ctx, via)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	reader := bufio.NewReader(conn)
	var answer *http.Response
	if err = request.Write(conn); err == nil {
		answer, err = http.ReadResponse(reader, request)
	}
	switch {
	case err != nil:
		err = cmp.Or(ctx.Err(), errors.New("it does not answer as an HTTP proxy"))
	case answer.StatusCode/100 != 2:
		err = newProblem("check the login in HTTPS_PROXY as hermex gets it, and what that proxy allows", "the caller's proxy refuses %s with status %d", address, answer.StatusCode)
	default:
		return afterBuffer(conn, reader), nil
	}
	conn.Close()
	return nil, err
}

// connect reaches the caller's HTTP proxy.
func (u *upstream) connect(ctx context.Context, via *url.URL) (net.Conn, error) {
	conn, err := direct.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), standin.DefaultPort(via.Scheme))))
	if err != nil || via.Scheme != "https" {
		return conn, err
	}
	return u.verify(ctx, conn, via.Hostname(), "the caller's proxy", nil)
}

// verify starts TLS, or closes the connection and returns a *problem.
func (u *upstream) verify(ctx context.Context, conn net.Conn, host, label string, protocols []string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	secured := tls.Client(&endingConn{Conn: conn}, &tls.Config{ServerName: host, RootCAs: u.roots(), NextProtos: protocols})
	err := secured.HandshakeContext(ctx)
	if err == nil {
		return secured, nil
	}
	conn.Close()
	if invalid := new(tls.CertificateVerificationError); errors.As(err, &invalid) {
		return nil, newProblem("if it has a private CA, name that in SSL_CERT_FILE for hermex itself; the child's own options do not count",
			"cannot verify the certificate of %s: %v", label, invalid.Err)
	}
	return nil, newProblem("check that it speaks HTTPS on that port, and asks for no client certificate", "no TLS connection to %s: %v", label, reason(err))
}
