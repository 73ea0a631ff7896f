package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// withTools runs a test as an ordinary user alone. Its toolchains are hard links to the machine's, which root could write to.
func withTools(t *testing.T, tools string, test func(s *site)) {
	testkit.Slow(t)
	for tool := range strings.FieldsSeq("git " + tools) {
		testkit.Need(t, tool)
	}
	eachSite(t, func(s *site) {
		if strings.HasSuffix(s.Name(), "root") {
			s.Skip("root could change the machine's toolchains")
		}
		s.sh(`git init -q; echo TOKEN=canary >~/notes`)
		test(s)
	})
}

// install puts files or trees of the machine into a folder of the home. Only root links them, since the user cannot write to root's.
func (s *site) install(folder string, files ...string) {
	s.Helper()
	s.sh(`mkdir -p ~/` + folder)
	const script = `{ [ $(id -u) = 0 ] && cp -alH "$@" "$0" 2>/dev/null; } || cp -RHf --remove-destination "$@" "$0"`
	mustRun(s.T, command("sh", append([]string{"-c", script, s.home + "/" + folder}, files...)...))
}

// onPath makes a PATH of folders in the home, and then the system's.
func (s *site) onPath(folders ...string) {
	s.env = append(s.env, "PATH="+s.home+"/"+strings.Join(folders, ":"+s.home+"/")+":"+bin+":/usr/bin:/bin")
}

// works runs a script under private, which has to succeed and to leave the real home as it was.
func (s *site) works(script, stdout string) {
	s.Helper()
	const list = `cd; find . -path ./.local/state -prune -o -path ./project -prune -o ! -type d -printf '%p %s %T@\n' | sort`
	before := s.sh(list)
	if o := s.want("-p private", "test ! -e ~/notes && "+script, stdout); o.status != 0 || strings.Contains(o.stderr, "hermex:") {
		s.Errorf("%s: %+v", script, o)
	}
	if s.sh(list) != before {
		s.Errorf("%s has changed the real home", script)
	}
}

func (s *site) failsWithHint(script, hint string) {
	s.Helper()
	if o := s.under("-p private", script); o.status == 0 || !strings.Contains(o.stderr, hint) {
		s.Errorf("%s: want %q, got %+v", script, hint, o)
	}
}

func realFile(tool string) string {
	file, _ := filepath.EvalSymlinks(testkit.Find(tool)) // the tool is known to be there
	return file
}

func toolSays(t *testing.T, tool string, args ...string) string {
	out, err := exec.Command(testkit.Need(t, tool), args...).Output() // a version manager needs the real home to tell
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

const nvm = ".nvm/versions/node/v20"

// nodeProject has Node.js in nvm's layout, and the packages a, b and c as archives. Each has a program.
func (s *site) nodeProject() {
	s.install(nvm+"/bin", toolSays(s.T, "node", "-p", "process.execPath"))
	s.sh(`for p in a b c; do mkdir package; echo '{"name":"'$p'","version":"1.0.0","bin":"index.js"}' >package/package.json
		printf '#!/usr/bin/env node\nconsole.log("'$p'")' >package/index.js; tar czf $p.tgz package; rm -r package; done; echo {} >package.json`)
	s.onPath(nvm + "/bin")
}

func TestNpmUnderPrivate(t *testing.T) {
	withTools(t, "node npm tar", func(s *site) {
		s.nodeProject()
		s.sh(`ln -s ` + realFile("npm") + ` ~/` + nvm + `/bin`)
		const install = "npm install -s --offline --no-audit --no-update-notifier "
		s.sh(install + `-g --prefix ~/` + nvm + ` ./a.tgz; ` + install + `./b.tgz`)
		s.works(`a && `+install+`./c.tgz && node_modules/.bin/b`, "a\nb")
		s.has(install+`./a.tgz; node_modules/.bin/c`, "c")
		s.failsWithHint(`PREFIX=~/`+nvm+` `+install+`-g ./b.tgz`, "--set npm_config_prefix=")
	})
}

func TestPnpmUnderPrivate(t *testing.T) {
	withTools(t, "node pnpm tar", func(s *site) {
		pnpm := realFile("pnpm")
		top, program, packaged := strings.Cut(pnpm, "/node_modules/pnpm/")
		if !packaged {
			testkit.Lacks(s, "a pnpm that npm has installed")
		}
		s.nodeProject()
		s.install(nvm+"/lib/node_modules", top+"/node_modules/pnpm")
		s.sh(`ln -s ../lib/node_modules/pnpm/` + program + ` ~/` + nvm + `/bin/pnpm`)
		const add = "pnpm add -s --offline --config.update-notifier=false "
		s.works(add+`./a.tgz && node_modules/.bin/a`, "a")

		// From here on, pnpm's own folder is on PATH, with the real store in it.
		s.onPath(".local/share/pnpm", ".local/share/pnpm/bin", nvm+"/bin")
		s.env = append(s.env, "PNPM_HOME="+s.home+"/.local/share/pnpm")
		s.sh(add + `./b.tgz; ` + add + `-g $PWD/a.tgz; echo canary >$PNPM_HOME/store/key`)
		s.works(add+`./c.tgz && a && node_modules/.bin/b && test ! -e ~/.local/share/pnpm/store/key`, "a\nb")
		s.has(`LC_ALL=C ls -A | xargs`, ".git a.tgz b.tgz c.tgz node_modules package.json pnpm-lock.yaml")

		s.sh(`sed -i s,.local/share/pnpm/store,elsewhere, node_modules/.modules.yaml`)
		s.failsWithHint(add+`./a.tgz`, `another store, "`+s.home+`/elsewhere"`)
	})
}

func TestPythonAndUvUnderPrivate(t *testing.T) {
	if testkit.Find("uvx") == "" {
		t.Skip("uvx is not installed; .ci/packages takes it from conda-forge where micromamba is")
	}
	withTools(t, "/usr/bin/python3", func(s *site) {
		s.install(".local/bin", realFile("uv"), realFile("uvx"))
		s.onPath("venv/bin", ".local/bin")
		if err := os.WriteFile(s.work+"/tiny-1.0-py3-none-any.whl", []byte(testkit.Wheel()), 0o644); err != nil {
			s.Fatal(err)
		}
		const local = " -q --offline --no-index --find-links . "
		s.sh(`/usr/bin/python3 -m venv --without-pip ~/venv; uv pip install --python ~/venv` + local + `tiny`)
		for range 2 {
			s.works(`python -c 'import tiny'`, "imported")
			s.works(`uv venv -q --allow-existing && uv pip install`+local+`tiny && .venv/bin/python -c 'import tiny'`, "imported")
			s.works(`uvx`+local+`--from tiny python -c 'import tiny'`, "imported")
			s.has(`.venv/bin/python -c 'import tiny'`, "imported")
		}
	})
}

func TestRustupAndMakeUnderPrivate(t *testing.T) {
	if testkit.Find("rustup") == "" {
		t.Skip("rustup is not installed, and it would have to download a toolchain")
	}
	sysroot := toolSays(t, "rustc", "--print", "sysroot")
	withTools(t, "make cc", func(s *site) {
		s.install(".cargo/bin", realFile("rustup"))
		s.install(".rustup/toolchains/"+filepath.Base(sysroot), sysroot+"/bin", sysroot+"/lib")
		s.onPath(".cargo/bin")
		s.sh(`ln -s rustup ~/.cargo/bin/cargo; ln -s rustup ~/.cargo/bin/rustc
			printf 'version = "12"\ndefault_toolchain = "` + filepath.Base(sysroot) + `"\n' >~/.rustup/settings.toml
			cargo init -q --name m; printf 'all:\n\t@cargo run -q --offline\n' >Makefile`)
		s.works(`make`, "Hello, world!")
		s.has(`make`, "Hello, world!")
		s.works(`cargo build --offline 2>&1 | grep -c Compiling; make`, "0\nHello, world!")
		s.failsWithHint(`cargo install --debug --offline --path .`, "--set CARGO_INSTALL_ROOT=")
	})
}

func TestGoUnderPrivate(t *testing.T) {
	root := toolSays(t, "go", "env", "GOROOT")
	withTools(t, "", func(s *site) {
		s.install("opt/go", root+"/bin", root+"/pkg", root+"/go.env", root+"/VERSION")
		s.install("opt/go/src", root+"/src/unsafe")
		s.onPath("opt/go/bin")
		s.sh(`printf 'module m\ngo 1.21\n' >go.mod; echo 'package m; import _ "unsafe"' >m.go`)
		s.works(`go env GOROOT && go build -v 2>&1`, s.home+"/opt/go\nm")
		s.works(`go build -v 2>&1`, "") // the cache has lasted
	})
}
