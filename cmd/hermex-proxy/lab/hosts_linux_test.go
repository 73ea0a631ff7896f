package lab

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
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	dns "golang.org/x/net/dns/dnsmessage"
)

// A nameServer is the lab's resolver. It remembers every name that it was asked for.
type nameServer struct {
	mu    sync.Mutex
	names map[string]netip.Addr
	asked []string
}

var resolver = &nameServer{names: map[string]netip.Addr{}}

func (s *nameServer) start() error {
	conn, err := net.ListenPacket("udp", "127.0.0.53:53")
	if err != nil {
		return err
	}
	go func() {
		for buffer := make([]byte, 4096); ; {
			var m dns.Message
			if n, from, err := conn.ReadFrom(buffer); err == nil && m.Unpack(buffer[:n]) == nil && len(m.Questions) == 1 {
				_, _ = conn.WriteTo(s.answer(m), from)
			}
		}
	}()
	return nil
}

func (s *nameServer) answer(m dns.Message) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := m.Questions[0]
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	s.asked = append(s.asked, name)
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	header := dns.ResourceHeader{Name: q.Name, Class: dns.ClassINET}
	switch ip, known := s.names[name]; {
	case !known:
		m.RCode = dns.RCodeNameError
	case q.Type == dns.TypeA && ip.Is4():
		m.Answers = []dns.Resource{{Header: header, Body: &dns.AResource{A: ip.As4()}}}
	case q.Type == dns.TypeAAAA && ip.Is6():
		m.Answers = []dns.Resource{{Header: header, Body: &dns.AAAAResource{AAAA: ip.As16()}}}
	}
	packed, _ := m.Pack()
	return packed
}

func (s *nameServer) wasAsked(part string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.asked, func(name string) bool { return strings.Contains(name, part) })
}

// A host has a name and an address that no other has. Its servers end with the test.
type host struct {
	t        testing.TB
	name     string
	ip       netip.Addr
	accepted atomic.Int64
}

var hostCount atomic.Int64

// newHost makes a public one, with a name such as a.n7.test for the label a.
func newHost(t testing.TB, label string) *host {
	n := hostCount.Add(1)
	return hostAt(t, fmt.Sprintf("%s.n%d.test", label, n), fmt.Sprint("203.0.113.", n%254+1))
}

func hostAt(t testing.TB, name, address string) *host {
	h := &host{t: t, name: name, ip: netip.MustParseAddr(address)}
	resolver.mu.Lock()
	defer resolver.mu.Unlock()
	resolver.names[name] = h.ip
	return h
}

// domain is the host's name without its first label.
func (h *host) domain() string {
	_, domain, _ := strings.Cut(h.name, ".")
	return domain
}

func (h *host) at(port int) string { return fmt.Sprint(h.name, ":", port) }

type counted struct {
	net.Listener
	count *atomic.Int64
}

func (c counted) Accept() (net.Conn, error) {
	conn, err := c.Listener.Accept()
	if err == nil {
		c.count.Add(1)
	}
	return conn, err
}

func (h *host) listen(port int) net.Listener {
	h.t.Helper()
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(h.t.Context(), "tcp", netip.AddrPortFrom(h.ip, uint16(port)).String())
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { listener.Close() })
	return counted{listener, &h.accepted}
}

// serve speaks HTTP on a port, and HTTPS if that ends in 443.
func (h *host) serve(port int, handler http.HandlerFunc) *host {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0), TLSConfig: &tls.Config{GetCertificate: labCA().certify}}
	listener := h.listen(port)
	h.t.Cleanup(func() { server.Close() })
	go func() {
		if port%1000 == 443 {
			_ = server.ServeTLS(listener, "", "")
		} else {
			_ = server.Serve(listener)
		}
	}()
	return h
}

// serveTCP closes each connection when its handler returns.
func (h *host) serveTCP(port int, handle func(*net.TCPConn)) *host {
	listener := h.listen(port)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn.(*net.TCPConn))
			}()
		}
	}()
	return h
}

func welcome(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "welcome") }

// An authority signs a certificate for whichever name a client asks for.
type authority struct {
	pem  []byte
	root *x509.Certificate
	key  *ecdsa.PrivateKey
}

var labCA = sync.OnceValue(func() authority {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "lab CA"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, _ := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	root, err := x509.ParseCertificate(der)
	if err != nil {
		panic(err)
	}
	return authority{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), root, key}
})

func (a authority) certify(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	leaf := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"lab"}}, NotBefore: a.root.NotBefore, NotAfter: a.root.NotAfter,
		DNSNames: []string{hello.ServerName}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, err
}
