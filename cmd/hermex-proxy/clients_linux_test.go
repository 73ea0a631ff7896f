package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// tryClient has a script ask the secret's host and then a second server, both as $1. Each call has to print welcome.
func tryClient(t *testing.T, calls int, script string, args ...string) {
	t.Helper()
	s, first, second := newSite(t), serve(t, guarded(welcome)), serve(t, welcome)
	out := s.script(bound(first.host), `echo "$TOKEN"; one=$1 two=$2; shift 2; ask() { `+script+`
		}; ask "$one" "$@"; ask "$two" "$@"`, append([]string{first.URL, second.URL}, args...)...)
	standIn, rest, _ := strings.Cut(out, "\n")
	if rest != strings.Repeat("welcome\n", 2*calls) {
		t.Errorf("got %q", rest)
	}
	wantOnlyStandIn(t, second, standIn, calls)
}

func wantOnlyStandIn(t *testing.T, s *server, standIn string, calls int) {
	t.Helper()
	for _, header := range s.requests() {
		login, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(header.Get("Authorization"), "Basic "))
		if text := fmt.Sprint(header, string(login)); strings.Contains(text, marker) {
			t.Errorf("the second server got %s", text)
		} else if strings.Contains(text, standIn) {
			calls--
		}
	}
	if calls > 0 || len(standIn) != len(token) {
		t.Errorf("the second server did not get the stand-in %q: %v", standIn, s.requests())
	}
}

func TestCurl(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	tryClient(t, 4, `curl -sS -H "Authorization: Bearer $TOKEN" "$1"; curl -sS -H "Authorization: token $TOKEN" "$1"
		curl -sS -u "me:$TOKEN" "$1"; curl -sS -H "X-API-Key: $TOKEN" "$1"`)
}

func TestPython(t *testing.T) {
	t.Parallel()
	// A version manager's shim would not find its Python from the made-up home.
	python, err := exec.Command(testkit.Need(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	tryClient(t, 1, `"$2" -c "$3" "$1"`, string(python), `
import os, ssl, sys, urllib.request
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from 3.13 on
request = urllib.request.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.environ["TOKEN"]})
print(urllib.request.urlopen(request, context=context).read().decode(), end="")`)
}

// newNamedSite has api.forge.test lead to the first server and every other name to the second, through a proxy of the caller.
func newNamedSite(t *testing.T, first, second *server) *site {
	via := servePlain(t, func(w http.ResponseWriter, r *http.Request) {
		callersProxy(map[bool]*server{true: first, false: second}[r.Host == "api.forge.test:443"])(w, r)
	})
	return newSite(t, "ALL_PROXY="+withLogin(via.URL))
}

// Go sends nothing for loopback through a proxy, so these servers have names.
func TestGo(t *testing.T) {
	t.Parallel()
	self, _ := os.Executable()
	first, second := serve(t, guarded(welcome)), serve(t, welcome)
	out := newNamedSite(t, first, second).script(append(bound("api.forge.test"), "--set", "GORACE=atexit_sleep_ms=0"),
		`echo "$TOKEN"; "$1" get https://api.forge.test; "$1" get https://www.forge.test`, self)
	standIn, rest, _ := strings.Cut(out, "\n")
	if rest != "welcome\nwelcome\n" {
		t.Errorf("got %q", rest)
	}
	wantOnlyStandIn(t, second, standIn, 1)
}

// Behind any proxy npm rejects the certificate of an IP address, so these have names too.
func TestNpm(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "npm")
	registry := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"username": "welcome"}`) }
	first, second := serve(t, guarded(registry)), serve(t, registry)
	s := newNamedSite(t, first, second)
	// A cafile there would put NODE_EXTRA_CA_CERTS aside.
	s.write(".npmrc", `cafile=~/ca.pem
		fetch-retries=0
		update-notifier=false
		registry=https://api.forge.test/
		//api.forge.test/:_authToken=${TOKEN}
		//www.forge.test/:_authToken=${TOKEN}`)
	standIn, rest, _ := strings.Cut(s.script(bound("api.forge.test"), `echo "$TOKEN"; npm whoami --registry https://www.forge.test/ & npm whoami; wait`), "\n")
	if rest != "welcome\nwelcome\n" {
		t.Errorf("got %q", rest)
	}
	wantOnlyStandIn(t, second, standIn, 1)
	s.wantNoValueInFiles()
}

func TestGitClonesAndPushes(t *testing.T) {
	t.Parallel()
	git, s, root := testkit.Need(t, "git"), newSite(t), t.TempDir()
	s.must(s.command(git, "init", "--quiet", "--bare", "--initial-branch=main", root+"/r.git").Run())
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}
	first := serve(t, guarded(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI needs a length, and a large push has none
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(strings.NewReader(string(body))), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	second := serve(t, guarded(welcome))
	standIn := s.script(bound(first.host), `
		git clone -q "https://me:$TOKEN@$1/r.git" one 2>/dev/null
		head -c 3000000 /dev/urandom >one/large
		git -C one add large
		git -C one -c user.name=me -c user.email=me@example.org commit -qm large
		git -C one push -q origin HEAD:main
		git -c credential.helper='!f() { echo username=me; echo "password=$TOKEN"; }; f' clone -q "https://$1/r.git" two
		cmp one/large two/large
		if git clone -q "https://me:$TOKEN@$2/r.git" three; then exit 1; fi
		printf %s "$TOKEN"`, first.host, second.host)
	wantOnlyStandIn(t, second, standIn, 1)
	s.wantNoValueInFiles()
}

// wantNoValueInFiles searches the home and TMPDIR, where only the two sources may hold one.
func (s *site) wantNoValueInFiles() {
	s.t.Helper()
	var found []string
	s.must(filepath.Walk(s.dir, func(path string, _ os.FileInfo, err error) error {
		if content, _ := os.ReadFile(path); strings.Contains(string(content), token) || strings.Contains(string(content), other) {
			found = append(found, filepath.Base(path))
		}
		return err
	}))
	if fmt.Sprint(found) != "[other token]" {
		s.t.Errorf("these files hold a real value: %v", found)
	}
}
