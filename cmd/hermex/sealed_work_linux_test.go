package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// registry serves files on loopback, and counts the requests for them.
func (s *site) registry(files map[string]string) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if requests.Add(1); !found {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(strings.ReplaceAll(content, "http://self", "http://"+r.Host)))
	}))
	s.Cleanup(server.Close)
	return server.URL, requests
}

// work runs a test in a fresh home whose project has a key, and checks that all that is new there is the cache.
func work(t *testing.T, tools string, test func(s *site)) {
	for tool := range strings.FieldsSeq("git " + tools) {
		testkit.Need(t, tool)
	}
	eachSite(t, func(s *site) {
		s.sh(`git init -q; git commit -q --allow-empty -m first; echo KEY=canary >.env`)
		test(s)
		if got := s.sh(`cd; ls -A . .cache .cache/hermex | xargs`); got != ".: .cache .gitconfig project .cache: hermex .cache/hermex: sealed\n" {
			s.Errorf("the home has %s", got)
		}
	})
}

func (s *site) onceUnlessThorough() {
	if strings.HasSuffix(s.Name(), "root") && !testkit.Thorough() {
		s.Skip("this is slow, so it runs as root too only if CI is set, and without the race detector")
	}
}

func TestNpmUnderSealed(t *testing.T) {
	testkit.Slow(t)
	work(t, "npm node tar", func(s *site) {
		s.onceUnlessThorough()
		archive := s.sh(`mkdir package; cd package; echo '{"name":"tiny","version":"1.0.0"}' >package.json; echo 'module.exports = "imported"' >index.js
			: >.env; cd ..; tar cz package; rm -r package`)
		url, requests := s.registry(map[string]string{
			"/tiny":     `{"name":"tiny","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"tiny","version":"1.0.0","dist":{"tarball":"http://self/tiny.tgz"}}}}`,
			"/tiny.tgz": archive,
		})
		s.sh(`echo '{"scripts":{"test":"node test.js"}}' >package.json; echo 'console.log(require("tiny"))' >test.js
			printf 'registry=` + url + `\naudit=false\nupdate-notifier=false\n' >.npmrc`)
		s.want("-p sealed", `npm install -s tiny && npm test -s`, "imported")
		first := requests.Load()
		if s.want("-p sealed", `npm ci -s --offline && npm test -s`, "imported"); first == 0 || requests.Load() != first {
			s.Errorf("%d requests, then %d", first, requests.Load())
		}
	})
}

// A mask whose size is not that of its content would hang Node.js and spoil archives.
func TestAProjectCanBeCopiedUnderSealed(t *testing.T) {
	work(t, "node tar timeout", func(s *site) {
		const script = `timeout 1m node -e 'fs.copyFileSync(".env", "copy")' 2>/dev/null; echo $?; tar cf $TMPDIR/t . && cp -r . $TMPDIR/$$ && echo copied; cat copy; rm copy`
		s.sh(`mkdir ../../temp`)
		s.env = append(s.env, "TMPDIR="+s.dir+"/temp")
		s.want("-p sealed", script, "0\ncopied\n"+strings.TrimSpace(notice))
		s.sh(`rm -rf .git`)
		s.want("-p sealed", script, "1\ncopied")
	})
}

func TestGoUnderSealed(t *testing.T) {
	var module bytes.Buffer
	archive := zip.NewWriter(&module)
	if f, err := archive.Create("example.org/tiny@v1.0.0/tiny.go"); err == nil {
		fmt.Fprintln(f, `package tiny; const Word = "imported"`)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	work(t, "go", func(s *site) {
		url, _ := s.registry(map[string]string{
			"/example.org/tiny/@v/v1.0.0.info": `{"Version":"v1.0.0"}`, "/example.org/tiny/@v/v1.0.0.mod": "module example.org/tiny\n",
			"/example.org/tiny/@v/v1.0.0.zip": module.String(),
		})
		s.sh(`printf 'module m\ngo 1.21\nrequire example.org/tiny v1.0.0\n' >go.mod; echo 'package m; import "example.org/tiny"; const Word = tiny.Word' >m.go`)
		const flags = "-p sealed -p go --set GOSUMDB=off --set GOFLAGS=-modcacherw --set GOPROXY="
		s.env = append(s.env, "GOMODCACHE="+s.home+"/go/pkg/mod") // profile go passes this, and the child could not write there
		s.want(flags+url, `go mod tidy 2>/dev/null && go build -v 2>&1`, "example.org/tiny\nm")
		s.want(flags+"off", `go build -v 2>&1 && echo built`, "built") // nothing is fetched or compiled again

		if testkit.Thorough() { // a program needs Go's runtime, which takes ten seconds to compile
			s.sh(`echo 'package main; import "example.org/tiny"; func main() { print(tiny.Word) }' >m.go`)
			s.want(flags+"off", `go build && ./m 2>&1`, "imported")
			s.want(flags+"off", `rm m; go build -v 2>&1 | grep -vx m; ./m 2>&1`, "imported")
		}
	})
}

func TestPythonUnderSealed(t *testing.T) {
	const python = "/usr/bin/python3" // a version manager's, under a home, is out of an ordinary user's reach
	if command(python, "-c", "import ensurepip").Run() != nil {
		testkit.Lacks(t, "python3-venv")
	}
	work(t, "", func(s *site) {
		if testkit.Thorough() { // putting pip into a venv takes ten seconds
			url, _ := s.registry(map[string]string{"/tiny-1.0-py3-none-any.whl": testkit.Wheel()})
			s.want("-p sealed", python+` -m venv v && v/bin/pip -q install --no-index `+url+`/tiny-1.0-py3-none-any.whl && v/bin/python -c 'import tiny'`, "imported")
		} else {
			s.want("-p sealed", python+` -m venv --without-pip v && echo made`, "made")
		}
		s.want("-p sealed", `v/bin/python -c 'if 1:
			import http.server, threading, urllib.request
			server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
			threading.Thread(target=server.serve_forever, daemon=True).start()
			for name in "v/pyvenv.cfg", ".env":
				with urllib.request.urlopen("http://127.0.0.1:%d/%s" % (server.server_port, name)) as answer:
					print(answer.status, answer.read(4))'`, "200 b'home'\n200 b'# he'")
	})
}

func TestCargoAndMakeUnderSealed(t *testing.T) {
	testkit.Slow(t)
	testkit.Need(t, "rustc")
	sysroot, err := exec.Command(testkit.Find("rustc"), "--print", "sysroot").Output() // rustup needs the real home to tell
	if err != nil {
		t.Fatal(err)
	}
	work(t, "cargo make cc git", func(s *site) {
		// A toolchain under a home is out of an ordinary user's reach, so each user gets links to its files.
		toolchain := strings.TrimSpace(string(sysroot))
		if filepath.Dir(toolchain) != "/" {
			if err := os.Mkdir(s.dir+"/rust", 0o755); err != nil {
				s.Fatal(err)
			}
			mustRun(s.T, command("sh", "-c", `cp -al "$0/bin" "$0/lib" "$1" 2>/dev/null || cp -af "$0/bin" "$0/lib" "$1"`, toolchain, s.dir+"/rust"))
			toolchain = s.dir + "/rust"
		}
		s.env = append(s.env, "PATH="+toolchain+"/bin:"+testkit.Path)
		s.sh(`mkdir -p src ../../tiny/src; cd ../../tiny; printf '[package]\nname = "tiny"\nversion = "1.0.0"\n' >Cargo.toml
			echo 'pub const WORD: &str = "imported";' >src/lib.rs; git init -q; git add -A; git commit -qm first; cd ~/project
			printf '[package]\nname = "m"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ntiny = { git = "file://` + s.dir + `/tiny" }\n' >Cargo.toml
			echo 'fn main() { println!("{}", tiny::WORD) }' >src/main.rs
			printf 'include .env\nall: c\n\t@./c; echo made$(KEY)\n' >Makefile; echo 'int main(void) { return 0; }' >c.c`)
		s.want("-p sealed", `cargo build -q && target/debug/m`, "imported")
		s.sh(`rm -rf target ../../tiny`)
		s.want("-p sealed", `cargo run -q --offline`, "imported")
		s.want("-p sealed", `make -s -j2`, "made")
	})
}
