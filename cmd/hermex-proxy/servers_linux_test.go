package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

type authority struct {
	pem    []byte
	server tls.Certificate
}

// serversCA has signed the one certificate of all the tests' servers. Its names are made up, and
// only a test's own proxy is ever asked for them.
var serversCA = sync.OnceValue(func() authority {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	from, to := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, NotBefore: from, NotAfter: to, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	der, _ := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	root, err := x509.ParseCertificate(der)
	if err != nil {
		panic(err)
	}
	leaf, _ := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"test server"}}, NotBefore: from, NotAfter: to,
		DNSNames: []string{"forge.test", "*.forge.test", "*.eu.forge.test", "evilforge.test"}, IPAddresses: []net.IP{{127, 0, 0, 1}, {127, 0, 0, 2}},
	}, root, key.Public(), key)
	return authority{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key}}
})

// A server remembers the headers of each request.
type server struct {
	*httptest.Server
	host string // with the port

	mu   sync.Mutex
	seen []http.Header
}

// newServer listens where a child's NO_PROXY does not lead past the proxy.
func newServer(t testing.TB, handler http.HandlerFunc) *server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{host: listener.Addr().String()}
	s.Server = &httptest.Server{Listener: listener, EnableHTTP2: true, Config: &http.Server{ErrorLog: log.New(io.Discard, "", 0)}}
	s.TLS = &tls.Config{Certificates: []tls.Certificate{serversCA().server}, NextProtos: []string{"h2", "http/1.1"}}
	s.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := r.Header.Clone()
		header.Set("Host", r.Host)
		s.mu.Lock()
		s.seen = append(s.seen, header)
		s.mu.Unlock()
		handler(w, r)
	})
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

func serve(t testing.TB, handler http.HandlerFunc) *server {
	s := newServer(t, handler)
	s.StartTLS()
	return s
}

func servePlain(t testing.TB, handler http.HandlerFunc) *server {
	s := newServer(t, handler)
	s.Start()
	return s
}

func (s *server) requests() []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// last returns the headers of the latest request, or none.
func (s *server) last() http.Header {
	all := append([]http.Header{{}}, s.requests()...)
	return all[len(all)-1]
}

// guarded lets only the real token in, however it is sent.
func guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if auth := r.Header.Get("Authorization"); password == token || auth == "Bearer "+token || auth == "token "+token || r.Header.Get("X-Api-Key") == token {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		http.Error(w, "who are you?", http.StatusUnauthorized)
	}
}

func welcome(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "welcome") }

// callersProxy leads every tunnel to one server, whatever name it is asked for, and answers plain requests itself.
func callersProxy(to *server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		const login = "Basic bWU6cGFzcyB3b3Jk" // me:pass word
		switch {
		case r.Header.Get("Proxy-Authorization") != login:
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			fmt.Fprint(w, "the caller's proxy got ", r.URL)
		default:
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			join(client, to.host)
		}
	}
}

func withLogin(address string) string {
	return strings.Replace(address, "://", "://me:pass%20word@", 1)
}

func join(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(server, client); server.Close() }()
	_, _ = io.Copy(client, server)
}

// serveSOCKS is callersProxy for SOCKS 5, for names and without a login.
func serveSOCKS(t *testing.T, to *server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() {
				take := func(n int) []byte {
					data := make([]byte, n)
					_, _ = io.ReadFull(client, data)
					return data
				}
				take(int(take(2)[1]))
				_, _ = client.Write([]byte{5, 0})
				take(int(take(5)[4]) + 2)
				_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
				join(client, to.host)
			}()
		}
	}()
	return "socks5h://" + listener.Addr().String()
}

// closedPort is on loopback, and below the ports that other tests get.
const closedPort = "127.0.0.2:1"
