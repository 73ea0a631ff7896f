package main

import (
	"os"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestSettingsKeepAllButTheirKeys(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`cd; mkdir -p .mcp-auth .config/nix .config/pip .local/share/uv/credentials; echo canary | tee .mcp-auth/t >.local/share/uv/credentials/credentials.toml
			printf 'experimental-features = flakes\naccess-tokens = forge.example=canary\n!include more.conf\n# canary\n' >.config/nix/nix.conf
			echo 'extra-access-tokens = forge.example=canary' >.config/nix/more.conf
			printf '[global]\nindex-url = https://me:canary@index.example/simple\nextra-index-url =\n  https://canary@b.example\npassword =\n  canary\n' >.config/pip/pip.conf`)
		s.want("-p agent", `grep -rl canary ~ | wc -l`, "5")
		s.want("-p sealed", `grep -rl canary ~; grep -hv '^#' ~/.config/nix/nix.conf ~/.config/pip/pip.conf`,
			"experimental-features = flakes\n!include more.conf\n[global]\nindex-url = https://index.example/simple\nextra-index-url =\n  https://b.example")
		s.want("-p sealed --hide ~/.config/pip/pip.conf", `cat ~/.config/pip/pip.conf`, "")
	})
}

func TestNixsDaemonIsHiddenFromThoseItTrusts(t *testing.T) {
	eachSite(t, func(s *site) {
		s.env = append(s.env, "NIX_CONF_DIR="+s.work, "NIX_DAEMON_SOCKET_PATH="+s.listen(s.dir+"/s"))
		connect := "child attempt connect " + s.dir + "/s"
		s.sh(`echo 'include more' >nix.conf; echo 'trusted-users = root other' >more`)
		if os.Getuid() != 0 || !strings.HasSuffix(s.Name(), "root") {
			s.want("-p sealed", connect, "open")
		}
		for _, who := range []string{"$(id -un)", "@$(id -gn)", "*"} {
			s.sh(`echo "extra-trusted-users = other ` + who + `" >more`)
			s.want("-p sealed", connect, "")
		}
		s.want("-p sealed --read-only "+s.dir+"/s", connect, "open")
	})
}

func TestSSHTakesTheFilesThatItsConfigurationIncludes(t *testing.T) {
	testkit.Need(t, "ssh")
	testkit.Need(t, "setpriv")
	eachSite(t, func(s *site) {
		if os.Getuid() != 0 || !strings.HasSuffix(s.Name(), "root") {
			s.Skip("root lays out the files in a namespace, and then tries them as a user")
		}
		s.sh(`mkdir ssh store; echo "Include $PWD/store/*.conf" >ssh/ssh_config; echo "Include $PWD/store/deep" >store/a.conf; echo 'Port 2222' >store/deep; chmod -R a+rX ../..; chmod a+x ../../..`)
		// The user is not nobody, whose files root's would seem to be.
		const as = `unshare -m sh -c 'mount --bind ssh /etc/ssh; setpriv --reuid 1 --regid 1 --clear-groups hermex run "$@" ssh -G host' sh `
		s.has(as+`--hide /nowhere 2>&1 | cut -c1-9`, "Bad owner")
		s.has(as+`-p sealed 2>/dev/null | grep '^port'`, "port 2222")
	})
}

func TestRootLeavesNoCacheInAUsersHome(t *testing.T) {
	eachSite(t, func(s *site) {
		if os.Getuid() != 0 || !strings.HasSuffix(s.Name(), "root") {
			s.Skip("this is about root")
		}
		// Root's own home is made up too.
		s.sh(`chown -R 65534 ~; mkdir ../../root; echo root:x:0:0::$(realpath ../../root):/bin/sh >../../passwd`)
		s.has(`unshare -m sh -c 'mount --bind ../../passwd /etc/passwd; hermex run -p sealed --sh "touch \$XDG_CACHE_HOME && echo \$XDG_CACHE_HOME"'; ls -A ~`,
			s.dir+"/root/.cache/hermex/sealed/xdg\n.gitconfig\nproject")
	})
}

func TestUvxUnderSealed(t *testing.T) {
	testkit.Slow(t)
	if testkit.Find("uvx") == "" {
		t.Skip("uvx is not installed; .ci/packages takes it from conda-forge where micromamba is")
	}
	work(t, "", func(s *site) {
		if err := os.WriteFile(s.work+"/tiny-1.0-py3-none-any.whl", []byte(testkit.Wheel()), 0o644); err != nil {
			s.Fatal(err)
		}
		const script = `uvx -q --offline --no-index --find-links . --python /usr/bin/python3 --from tiny python -c 'import tiny'`
		s.want("-p sealed --deny UV_TOOL_DIR", script, "")
		s.want("-p sealed", script, "imported")
	})
}

// These stand for pnpm and husky, which fail in this way.
func TestAFailedInstallIsExplained(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p .husky node_modules bin; echo '{"scripts":{"prepare":"husky install"}}' >package.json; echo "storeDir: $HOME/.local/share/pnpm/store/v3" >node_modules/.modules.yaml
			echo 'mkdir .husky/_' >bin/npm; echo 'mkdir -p ~/.local/share/pnpm/store' >bin/pnpm; chmod +x bin/*`)
		s.warned(`bin/npm install`, "--set HUSKY=0", "--writable "+s.work+"/.husky")
		s.warned(`bin/pnpm update`, "--writable "+s.home+"/.local/share/pnpm")
		s.sh(`git init -q; echo : | tee bin/npm >bin/pnpm`)
		s.warned(`bin/pnpm install`, "pnpm cannot change node_modules", "husky cannot turn on its hooks")
		s.sh(`git config core.hooksPath .husky`)
		s.silent(`bin/npm install`)
		s.sh(`echo false >bin/npm`)
		if o := s.under("-p sealed --set HUSKY=0", `bin/npm install`); strings.Contains(o.stderr, "hermex:") {
			s.Errorf("%+v", o)
		}
		if o := s.under("-p sealed", `bin/npm test`); o.status == 0 || strings.Contains(o.stderr, "hermex:") {
			s.Errorf("%+v", o)
		}
	})
}
