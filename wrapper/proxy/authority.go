package proxy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/netip"
	"time"
)

// An authority is the CA of one launch. Its keys exist only in this process.
type authority struct {
	root         *x509.Certificate
	key, leafKey *ecdsa.PrivateKey
}

// newAuthority makes a CA that a client accepts only for the secrets' hosts.
func newAuthority(secrets []secret) (*authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	leafKey, leafErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(err, leafErr); err != nil {
		return nil, err
	}
	root := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "hermex launch " + rand.Text()[:8]},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0), // a service may run for years
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		PermittedDNSDomainsCritical: true,
	}
	for _, s := range secrets {
		for _, host := range hostsOf(s).Hosts() {
			if ip, err := netip.ParseAddr(host); err == nil {
				root.PermittedIPRanges = append(root.PermittedIPRanges, &net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(ip.BitLen(), ip.BitLen())})
			} else {
				root.PermittedDNSDomains = append(root.PermittedDNSDomains, host)
			}
		}
	}
	// A kind of name without a constraint would be allowed whole.
	if root.PermittedDNSDomains == nil {
		root.PermittedDNSDomains = []string{"invalid"}
	}
	if root.PermittedIPRanges == nil {
		root.PermittedIPRanges = []*net.IPNet{{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(32, 32)}}
	}
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err == nil {
		root, err = x509.ParseCertificate(der) // which has the key identifier that Python asks for
	}
	return &authority{root, key, leafKey}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// certify makes a certificate for one connection. That costs less than its handshake, and nothing piles up under a wildcard.
func (a *authority) certify(host string) (*tls.Certificate, error) {
	leaf := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"hermex"}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, a.root, a.leafKey.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}, err
}
