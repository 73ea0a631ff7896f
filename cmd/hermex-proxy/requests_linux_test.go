package main

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func TestEachStandInIsBoundToItsOwnHostsAndToHeadersForKeys(t *testing.T) {
	t.Parallel()
	a, b := serve(t, welcome), serve(t, welcome)
	l := newSite(t).launch([]string{a.host}, []string{b.host})
	one, two := l.env["TOKEN"], l.env["OTHER"]
	headers := func(one, two string) []string {
		return []string{"Authorization", basic(one + ":" + two), "Private-Token", one, "X-Key", "id=" + two + ", again=" + two}
	}
	kept := []string{"Cookie", one + two, "Referer", one + two, "User-Agent", one + two, "Content-Disposition", one + two, "X-Amz-Meta-Note", one + two}
	for s, want := range map[*server][]string{a: headers(token, two), b: headers(one, other)} {
		l.get(s.URL, append(headers(one, two), kept...)...)
		for pair := range slices.Chunk(append(want, kept...), 2) {
			if got := s.last().Get(pair[0]); got != pair[1] {
				t.Errorf("%s: got %q, want %q", pair[0], got, pair[1])
			}
		}
	}
}

func TestTheAddressAndTheBodyPassAsTheyAre(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, strings.Contains(r.RequestURI+string(body), marker), r.RequestURI, string(body))
	})
	l := newSite(t).launch([]string{s.host})
	path := "//a/../@b%2fc?key=" + l.env["TOKEN"] + ";x=%zz"
	res, err := l.transport().RoundTrip(request(t, http.MethodPost, s.URL+path, strings.NewReader(l.env["TOKEN"])))
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(res.Body); string(body) != "false"+path+l.env["TOKEN"] {
		t.Errorf("got %s", body)
	}
}

// tunnel opens one by hand, and returns the proxy's answer.
func (l *launch) tunnel(to string) (net.Conn, *http.Response) {
	l.t.Helper()
	conn, err := net.Dial("tcp", l.proxy.Host)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: ignored\r\nProxy-Authorization: %s\r\n\r\n", to, basic(l.proxy.User.String()))
	res, err := http.ReadResponse(bufio.NewReader(conn), &http.Request{Method: http.MethodConnect})
	if err != nil {
		l.t.Fatal(err)
	}
	return conn, res
}

func TestNoRealValueGoesElsewhere(t *testing.T) {
	t.Parallel()
	second, plain := serve(t, welcome), servePlain(t, welcome)
	first := serve(t, guarded(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to+"/?key="+token, http.StatusTemporaryRedirect)
		}
	}))
	l := newSite(t).launch([]string{first.host, plain.host})
	key := []string{"X-Api-Key", l.env["TOKEN"]}

	if res, _ := l.get(first.URL, append(key, "Host", second.host, "X-Forwarded-Host", second.host)...); res.StatusCode != http.StatusOK ||
		first.last().Get("Host") != first.host || first.last().Get("X-Forwarded-Host") != "" {
		t.Errorf("with another Host: %d, %v", res.StatusCode, first.last())
	}
	conn, _ := l.tunnel(first.host)
	inside := tls.Client(conn, &tls.Config{ServerName: "forge.test", InsecureSkipVerify: true}) // a child may ask for any name
	fmt.Fprintf(inside, "GET %s/ HTTP/1.1\r\nHost: %s\r\nX-Api-Key: %s\r\n\r\n", second.URL, second.host, key[1])
	if res, err := http.ReadResponse(bufio.NewReader(inside), nil); err != nil || res.StatusCode != http.StatusOK || len(first.requests()) != 2 || len(second.requests()) != 0 {
		t.Errorf("with another address inside the tunnel: %v, %v", res, err)
	}

	l.get(second.URL, append(key, "Host", first.host)...)
	l.get(plain.URL, key...)
	for _, to := range []string{second.URL, plain.URL} {
		res, err := (&http.Client{Transport: l.transport()}).Do(request(t, http.MethodGet, first.URL+"?to="+to, nil, key...))
		if err != nil || res.Request.URL.String() != to+"/?key="+key[1] {
			t.Errorf("the child did not follow the redirect itself, with its stand-in: %v, %v", res, err)
		}
	}
	wantOnlyStandIn(t, second, key[1], 2)

	conn, _ = l.tunnel(plain.host)
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nX-Api-Key: %s\r\n\r\n", plain.host, key[1])
	if text, _ := io.ReadAll(conn); !strings.Contains(string(text), "carries only TLS") {
		t.Errorf("plain HTTP in a tunnel: %q", text)
	}
	wantOnlyStandIn(t, plain, key[1], 2)
}

func TestWildcardsAndPorts(t *testing.T) {
	t.Parallel()
	s := serve(t, guarded(welcome))
	l := newSite(t, "https_proxy="+withLogin(servePlain(t, callersProxy(s)).URL)).launch([]string{"*.Forge.test", "forge.test:8443"})
	for host, listed := range map[string]bool{
		"api.forge.test": true, "API.forge.test.:443": true, "a.eu.forge.test": true, "forge.test:8443": true,
		"forge.test": false, "evilforge.test": false, "api.forge.test:8443": false,
	} {
		res, _ := l.get("https://"+host, "X-Api-Key", l.env["TOKEN"])
		read := strings.HasPrefix(res.TLS.PeerCertificates[0].Issuer.CommonName, "hermex")
		if res.StatusCode == http.StatusOK != listed || read != listed {
			t.Errorf("%s: status %d, and read by the proxy: %v", host, res.StatusCode, read)
		}
	}
}

func TestTheCAIsTheLaunchsOwnAndLimitedToItsHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("ca.pem", string(serversCA().pem)+"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n")
	var keys []string
	for hosts, want := range map[string]string{"*.forge.test": "[forge.test] [0.0.0.0/32]", closedPort: "[invalid] [127.0.0.2/32]"} {
		bundle, _ := os.ReadFile(s.launch([]string{hosts}).env["SSL_CERT_FILE"])
		block, rest := pem.Decode(bundle)
		ca, err := x509.ParseCertificate(block.Bytes)
		s.must(err)
		if got := fmt.Sprint(ca.PermittedDNSDomains, ca.PermittedIPRanges); got != want || !ca.PermittedDNSDomainsCritical || !ca.MaxPathLenZero {
			t.Errorf("%s: the CA is for %s", hosts, got)
		}
		system, _ := os.ReadFile("/etc/ssl/certs/ca-certificates.crt")
		if root, _ := pem.Decode(system); root != nil && !strings.Contains(string(rest), string(pem.EncodeToMemory(root))) {
			t.Error("the bundle lacks the system's roots")
		}
		if !strings.Contains(string(rest), string(serversCA().pem)) || strings.Contains(string(bundle), "PRIVATE KEY") {
			t.Error("the bundle lacks the caller's CA, or holds a key")
		}
		keys = append(keys, string(ca.RawSubjectPublicKeyInfo))
	}
	if keys[0] == keys[1] {
		t.Error("two launches have one key")
	}
}

func TestOnlyTheLaunchMayUseItsProxy(t *testing.T) {
	t.Parallel()
	site, s := newSite(t), servePlain(t, welcome)
	l, next := site.launch([]string{closedPort}), site.launch([]string{closedPort})
	for user, want := range map[*url.Userinfo]int{l.proxy.User: 200, nil: 407, next.proxy.User: 407, url.User("hermex"): 407} {
		l.proxy.User = user
		res, _ := l.get(s.URL)
		if _, tunnel := l.tunnel(s.host); res.StatusCode != want || tunnel.StatusCode != want {
			t.Errorf("got %d and %d, want %d", res.StatusCode, tunnel.StatusCode, want)
		}
	}
	if len(s.requests()) != 1 || s.last().Get("Proxy-Authorization") != "" {
		t.Errorf("the server got %v", s.requests())
	}
}

func TestTheCallersProxy(t *testing.T) {
	t.Parallel()
	s := serve(t, guarded(welcome))
	plain, secure := withLogin(servePlain(t, callersProxy(s)).URL), withLogin(serve(t, callersProxy(s)).URL)
	for _, setting := range []string{"HTTPS_PROXY=" + plain, "https_proxy=" + strings.TrimPrefix(plain, "http://"), "ALL_PROXY=" + secure, "all_proxy=" + serveSOCKS(t, s)} {
		l := newSite(t, setting).launch([]string{"api.forge.test"})
		for host, want := range map[string]int{"api.forge.test": 200, "www.forge.test": 401} {
			if res, body := l.get("https://"+host, "X-Api-Key", l.env["TOKEN"]); res.StatusCode != want {
				t.Errorf("%s, %s: %d %s", setting, host, res.StatusCode, body)
			}
		}
		if strings.Contains(fmt.Sprint(l.env), "me:pass") {
			t.Errorf("the child has the caller's login: %v", l.env)
		}
	}
	for _, via := range []string{plain, secure} {
		if _, body := newSite(t, "http_proxy="+via).launch([]string{closedPort}).get("http://www.forge.test/a"); body != "the caller's proxy got http://www.forge.test/a" {
			t.Errorf("got %q", body)
		}
	}
}

func TestTheOperatorsSettingsAreForTheProxy(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t, "https_proxy=http://"+closedPort, "SSL_CERT_FILE="), serve(t, guarded(welcome))
	s.write("job.env", "HTTPS_PROXY="+withLogin(servePlain(t, callersProxy(api)).URL))
	flags := append(bound("api.forge.test"), "--env-file", "job.env", "--set", "NODE_EXTRA_CA_CERTS="+s.dir+"/ca.pem")
	if out := s.script(flags, `curl -sS -u "me:$TOKEN" https://api.forge.test`); out != "welcome\n" {
		t.Errorf("got %q", out)
	}
}

func TestAFailureReachesTheChildWithCauseAndFix(t *testing.T) {
	t.Parallel()
	s, plain := serve(t, welcome), servePlain(t, welcome)
	garbled := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprintln(conn, r.Header.Get("X-Api-Key"))
		conn.Close()
	})
	distrusting := newSite(t)
	distrusting.environ = slices.DeleteFunc(distrusting.environ, func(entry string) bool { return strings.HasPrefix(entry, "SSL_") })
	via := servePlain(t, callersProxy(s))
	for _, c := range []struct {
		*site
		host, want string
	}{
		{distrusting, s.host, "cannot verify the certificate of 127.0.0.2: x509: certificate signed by unknown authority\nhermex: hint: if it has a private CA"},
		{newSite(t, "HTTPS_PROXY="+withLogin(via.URL)), "unsigned.test", "not unsigned.test\nhermex: hint: "},
		{newSite(t), closedPort, "cannot reach 127.0.0.2:1: connect: connection refused\nhermex: hint: "},
		{newSite(t), plain.host, "\nhermex: hint: check that it speaks HTTPS"},
		{newSite(t), garbled.host, "gave no answer that could be read\nhermex: hint: "},
		{newSite(t, "HTTPS_PROXY="+via.URL), "forge.test", "the caller's proxy refuses forge.test:443 with status 407\nhermex: hint: "},
		{newSite(t, "HTTPS_PROXY=me:canary@"+closedPort), "forge.test", "through the caller's proxy: connect: connection refused\nhermex: hint: "},
	} {
		l := c.launch([]string{c.host})
		if res, body := l.get("https://"+c.host, "X-Api-Key", l.env["TOKEN"]); res.StatusCode != http.StatusBadGateway || !strings.Contains(body, c.want) || strings.Contains(body, marker) {
			t.Errorf("%s: %d %q, want %q", c.host, res.StatusCode, body, c.want)
		}
	}
	if len(s.requests()) > 0 {
		t.Errorf("a server that was not verified got %v", s.requests())
	}

	l := newSite(t).launch([]string{s.host})
	if _, res := l.tunnel(closedPort); !strings.HasPrefix(res.Status, "502 hermex: cannot reach 127.0.0.2:1") || !strings.Contains(res.Status, "hint: ") {
		t.Errorf("a tunnel: %s", res.Status)
	}
	if res, body := l.get("http://" + closedPort); res.StatusCode != http.StatusBadGateway || !strings.Contains(body, "connection refused") {
		t.Errorf("plain HTTP: %d %s", res.StatusCode, body)
	}
	res, err := l.transport().RoundTrip(request(t, http.MethodTrace, s.URL, nil, "X-Api-Key", l.env["TOKEN"]))
	if err != nil || res.StatusCode != http.StatusMethodNotAllowed {
		t.Errorf("TRACE: %v, %v", res, err)
	}
}
