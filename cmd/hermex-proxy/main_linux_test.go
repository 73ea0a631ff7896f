package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

// The two made-up secrets. Nothing but them holds the word in marker.
const (
	token  = "ghp_canary4Qx7Lm2Vt9Zr5Kd8Hs3Nb6Wc1Yf0Pg"
	other  = "canary-other/key+7Jd2&Xq9=="
	marker = "canary"
)

// bin holds the three programs.
var bin string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "get" {
		os.Exit(goClient(os.Args[2]))
	}
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		os.Exit(benchServer())
	}
	var err error
	status := 1
	if bin, err = testkit.Build(false, ".", "../hermex", "../hermex-mcp"); err == nil {
		status = testkit.Run(m)
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

// goClient is a Go program that knows nothing of hermex.
func goClient(address string) int {
	req, _ := http.NewRequest(http.MethodGet, address, nil)
	req.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
	res, err := http.DefaultClient.Do(req)
	if err == nil {
		_, err = io.Copy(os.Stdout, res.Body)
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

var whyNoView = sync.OnceValue(func() error {
	w, _ := wrapper.Open(wrapper.Options{Keys: keys{"hide": []string{"/nonesuch"}}})
	_, err := w.Explain(wrapper.Request{})
	return err
})

type keys = map[string]any

// A site is a made-up caller: a home with the files token, other and ca.pem, and an environment.
type site struct {
	t       testing.TB
	dir     string
	environ []string
	user    *syscall.Credential
}

func newSite(t testing.TB, environ ...string) *site {
	t.Helper()
	if err := whyNoView(); err != nil {
		testkit.Lacks(t, "Landlock or namespaces: "+err.Error())
	}
	s := &site{t: t, dir: t.TempDir()}
	s.write("token", token+"\n")
	s.write("other", other)
	s.write("ca.pem", string(serversCA().pem))
	s.must(os.Mkdir(s.dir+"/tmp", 0o755))
	s.environ = append([]string{"PATH=" + bin + ":" + testkit.Path, "HOME=" + s.dir, "TMPDIR=" + s.dir + "/tmp", "SSL_CERT_FILE=" + s.dir + "/ca.pem"}, environ...)
	return s
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) write(name, content string) string {
	s.t.Helper()
	// A fork in another test must not hold the file open for writing when it is executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	path := filepath.Join(s.dir, name)
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o700)))
	return path
}

// becomeUser hands the site to an ordinary user, if the test runs as root.
func (s *site) becomeUser() {
	const nobody = 65534
	if os.Getuid() != 0 {
		return
	}
	s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	s.must(os.Chmod(filepath.Dir(s.dir), 0o755))
	s.must(filepath.Walk(s.dir, func(path string, _ os.FileInfo, _ error) error { return os.Chown(path, nobody, nobody) }))
}

// command takes a bare name for one of the three programs.
func (s *site) command(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(bin, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, s.environ, &syscall.SysProcAttr{Credential: s.user}
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func outcomeOf(cmd *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status := testkit.Status(cmd.Run())
	return outcome{stdout.String(), stderr.String(), status}
}

// hermex fails the test if the output holds a real value.
func (s *site) hermex(args ...string) outcome {
	s.t.Helper()
	o := outcomeOf(s.command("hermex", args...))
	if strings.Contains(o.stdout+o.stderr, marker) {
		s.t.Errorf("%q shows a real value: %+v", args, o)
	}
	return o
}

// bound returns the flags that make TOKEN a secret for those hosts.
func bound(hosts ...string) []string {
	return []string{"--secret", "TOKEN=file:token", "--secret-hosts", "TOKEN=" + strings.Join(hosts, ",")}
}

// script runs a shell script that has to succeed, and returns its output.
func (s *site) script(flags []string, text string, args ...string) string {
	s.t.Helper()
	o := s.hermex(append(append(append([]string{"run", "--allow", "HOME"}, flags...), "--sh", "set -e\n"+text, "--"), args...)...)
	if o.status != 0 {
		s.t.Fatalf("%s\n%+v", text, o)
	}
	return o.stdout
}

func (s *site) open(k keys) *wrapper.Wrapper {
	s.t.Helper()
	w, err := wrapper.Open(wrapper.Options{Keys: k, Environ: s.environ, Proxy: bin + "/hermex-proxy"})
	s.must(err)
	return w
}

// A launch is a child of the library that only waits. The test makes the requests that it could make.
type launch struct {
	*wrapper.Process
	t     testing.TB
	env   map[string]string
	proxy *url.URL
	roots *x509.CertPool
}

// launch gives TOKEN the first list of hosts, and OTHER the second if there is one.
func (s *site) launch(hosts ...[]string) *launch {
	s.t.Helper()
	secrets := keys{}
	for i, list := range hosts {
		name := []string{"TOKEN", "OTHER"}[i]
		secrets[name] = keys{"file": s.dir + "/" + strings.ToLower(name), "hosts": list}
	}
	p, err := s.open(keys{"secrets": secrets}).Start(context.Background(), wrapper.Request{Sh: "env; echo; exec sleep 999"})
	s.must(err)
	s.t.Cleanup(func() { p.Stop(); _, _ = p.Wait() })
	l := &launch{Process: p, t: s.t, env: map[string]string{}, roots: x509.NewCertPool()}
	for lines := bufio.NewScanner(p.Stdout()); lines.Scan() && lines.Text() != ""; {
		name, value, _ := strings.Cut(lines.Text(), "=")
		l.env[name] = value
	}
	l.proxy, err = url.Parse(l.env["HTTPS_PROXY"])
	s.must(err)
	bundle, err := os.ReadFile(l.env["SSL_CERT_FILE"])
	s.must(err)
	l.roots.AppendCertsFromPEM(bundle)
	return l
}

func (l *launch) transport() *http.Transport {
	transport := &http.Transport{Proxy: http.ProxyURL(l.proxy), TLSClientConfig: &tls.Config{RootCAs: l.roots}, DisableCompression: true}
	l.t.Cleanup(transport.CloseIdleConnections)
	return transport
}

// request takes names and values of headers in turn.
func request(t testing.TB, method, address string, body io.Reader, header ...string) *http.Request {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, address, body)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Add(header[i], header[i+1])
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	return req
}

// get follows no redirect, and returns the whole answer.
func (l *launch) get(address string, header ...string) (*http.Response, string) {
	l.t.Helper()
	res, err := l.transport().RoundTrip(request(l.t, http.MethodGet, address, nil, header...))
	if err != nil {
		l.t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		l.t.Fatal(err)
	}
	return res, string(body)
}

// proxyOf returns the pid of the proxy that a process of the test has started.
func proxyOf(t testing.TB, parent int) int { return testkit.ChildNamed(t, parent, "hermex-proxy") }
