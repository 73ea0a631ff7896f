package main

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

// states prints the state of each file that it is given, which has some content.
const states = `states() { for f; do if ! test -n "$(cat $f 2>/dev/null)"; then echo hidden; elif (: >>$f) 2>/dev/null; then echo writable; else echo read-only; fi; done | xargs; }; states `

func TestWhichRuleWins(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p d/e/f keys; for f in top d/a d/e/a d/e/f/a keys/a.pem keys/b.pem keys/.c.pem ~/a ~/.npmrc; do echo content >$f; done`)
		write(s.T, s.dir+"/m.toml", `
			[profiles.nested]
			hide = ["d", "d/e/f"]
			read_only = ["d/e"]
			writable = ["d/e/f/a"]
			[profiles.exact]
			hide = ["keys/*.pem", "top"]
			read_only = ["keys/b.pem"]
			writable = ["top"]
			[profiles.later]
			use = ["exact"]
			writable = ["./keys/../top", "**/a.pem"]
			[profiles.show]
			read_only = ["~/.npmrc"]
			hide = ["~/project/d/**"]`, 0o644)
		for _, c := range []struct{ flags, files, want string }{
			{"-p nested", "top d/a d/e/a d/e/f/a", "writable hidden read-only writable"},
			{"-p exact", "keys/a.pem keys/b.pem keys/.c.pem top", "hidden read-only hidden hidden"},
			{"-p later", "keys/a.pem keys/b.pem top", "writable read-only writable"},
			{"-p later --hide top", "keys/a.pem top", "writable hidden"},
			{"-p sealed -p show", "../.npmrc ../a top d/e/a", "read-only read-only writable hidden"},
			{"-p show -p sealed", "../.npmrc d/e/a", "hidden hidden"},
			{"-p sealed --hide ~", "../a top", "hidden writable"},
			{"-p sealed --read-only .", "top", "read-only"},
			{"--read-only / --writable d", "top d/a", "read-only writable"},
			{"--hide a --dir d", "a e/a", "hidden writable"},
			{"--hide **/a", "d/a d/e/f/a top ../a", "hidden hidden writable writable"},
			{"--hide missing", "../../m.toml", "read-only"},
		} {
			flags := "-m " + s.dir + "/m.toml " + c.flags
			s.want(flags, states+c.files, c.want)
			s.want(flags+" --timeout 1m", states+c.files, c.want)
			// A wrapper stores the rules flattened, and they have to mean the same.
			mustRun(s.T, s.command("hermex", slices.Concat([]string{"wrap", "-o", s.dir + "/w"}, strings.Fields(flags), []string{"--", "sh", "-c"})...))
			if got := mustRun(s.T, s.command(s.dir+"/w", states+strings.Replace(c.files, "m.toml", "w", 1))); got != c.want+"\n" {
				s.Errorf("wrapped, %s: %s", c.flags, got)
			}
		}
	})
}

func TestPathsHideTheSourcesOfSecrets(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir ../credentials; echo one >a; echo B=two >b; echo C=three >c; echo four >../credentials/d; echo five >e`)
		s.env = append(s.env, "CREDENTIALS_DIRECTORY="+s.home+"/credentials")
		write(s.T, s.dir+"/m.toml", `[profiles.default]
			stdin_file = "~/project/e"
			env_file = ["~/project/c"]
			secrets = { A = { file = "~/project/a", as = "file" }, B = { env_file = "~/project/b" }, D = { credential = "d" } }`, 0o644)
		const script = `echo $(cat $A) $B $C $D $(cat); ` + states + `a b c ../credentials/d e`
		flags := "-m " + s.dir + "/m.toml"
		s.want(flags, script, "one two three four five\nwritable writable writable writable writable")
		for _, more := range []string{" --writable *", " --hide missing --timeout 1m"} {
			s.want(flags+more, script, "one two three four five\nhidden hidden hidden hidden hidden")
		}
	})
}

func TestPathsInPlace(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir keys; echo seven >seven; printf 'no format' >text; printf '#!/nowhere\n' >script; chmod +x text script; cp /bin/true keys/tool`)
		// The process stays the same one, with all that it was to get.
		const same = `echo $$; ulimit -n 777; exec hermex run --hide keys --keep-fd 7 --ignore-signal USR1 sh -c 'kill -USR1 $$; echo $$ "$0|$1|$2" $(ulimit -n) $(cat <&7) $(ls keys); ls /proc/$$/fd; :' a '' 'b c' 7<seven 8<seven`
		if pid, rest, _ := strings.Cut(s.sh(same), "\n"); rest != pid+" a||b c 777 seven\n0\n1\n2\n7\n" {
			s.Errorf("%s became %q", pid, rest)
		}
		if got := mustRun(s.T, s.command("hermex", "run", "--hide", "keys", "env")); got != "LC_ALL=C\nPATH="+bin+":"+testkit.Path+"\n" {
			s.Errorf("the environment: %q", got)
		}
		for program, text := range map[string]string{"./text": "format", "./script": "interpreter", "keys/tool": "hidden by hide keys"} {
			if o := outcomeOf(s.command("hermex", "run", "--hide", "keys", program)); o.status != 126 || !strings.Contains(o.stderr, text) {
				s.Errorf("%s: %+v", program, o)
			}
		}
	})
}

func TestBadPaths(t *testing.T) {
	eachSite(t, func(s *site) {
		for flags, text := range map[string]string{
			"--hide $HOME/x": "not expanded", "--hide ~other/x": "another user", "--read-only !x": "negation", "--writable a**": "inside a name",
			"--hide {a,b}": "braces", "--hide */../x": "after a wildcard", "--hide=": "is empty", "--hide /": "root cannot", "--hide x --shield off": "shield is off",
			"-p sealed --shield off": "shield is off", "--hide ~": "cannot work in",
		} {
			s.refused(flags, 125, text)
		}
		if o := outcomeOf(s.command("hermex", "wrap", "-p", "sealed", "--static", "-o", "w", "true")); o.status != 125 || !strings.Contains(o.stderr, "rules for paths") {
			s.Errorf("a static wrapper: %+v", o)
		}
		if o := outcomeOf(s.command("child", "without", "landlock", "hermex", "run", "--hide", "x", "true")); o.status != 125 || !strings.Contains(o.stderr, "need the shield") {
			s.Errorf("without Landlock: %+v", o)
		}
	})
}

func TestAProfileOfYourOwnCalledSealed(t *testing.T) {
	eachSite(t, func(s *site) {
		for use, warns := range map[string]bool{"": true, `use = ["sealed"]`: false} {
			file := write(s.T, s.dir+"/m.toml", "[profiles.sealed]\nhide = ['x']\n"+use, 0o644)
			for _, args := range [][]string{{"check"}, {"run", "-p", "sealed", "true"}} {
				o := outcomeOf(s.command("hermex", slices.Insert(args, 1, "-m", file)...))
				if o.status != 0 || strings.Contains(o.stdout+o.stderr, "takes the place of the built-in") != warns {
					s.Errorf("%q, %s: %+v", use, args[0], o)
				}
			}
		}
	})
}

func TestWhereNamespacesAreForbidden(t *testing.T) {
	t.Parallel()
	needNamespaces(t)
	testkit.Need(t, "unshare")
	testkit.Need(t, "setpriv")
	// The limit holds inside a user namespace of the test's own. Ubuntu's and Debian's switches are files put there.
	forbidden := func(file string) []string {
		return []string{"unshare", "-Urm", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces && mount -t tmpfs none /proc/sys/kernel &&
			cd /proc/sys/kernel && ` + file + ` && cd / && exec setpriv --bounding-set=-sys_admin "$@"`, "sh"}
	}
	for fix, host := range map[string][]string{
		"user.max_user_namespaces":           forbidden(":"),
		"AppArmor profile":                   forbidden("echo 1 >apparmor_restrict_unprivileged_userns"),
		"kernel.unprivileged_userns_clone=1": forbidden("echo 0 >unprivileged_userns_clone"),
		"@mount in its SystemCallFilter=":    {"child", "forbid", "mount"},
		"nor CAP_SETFCAP":                    {"unshare", "-Ur", "setpriv", "--bounding-set=-sys_admin,-setfcap"},
		"inside a launch that hides paths":   {"hermex", "run", "--hide", "/nowhere"},
	} {
		for _, args := range []string{"run --hide /tmp echo ran", "run --hide /tmp --timeout 1m echo ran", "explain --hide /tmp", "doctor --hide /nowhere"} {
			o := outcomeOf(command(host[0], slices.Concat(host[1:], []string{"hermex"}, strings.Fields(args))...))
			if want := map[bool]int{true: 1, false: 125}[args[0] == 'e']; o.status != want || strings.HasPrefix(o.stdout, "ran") || !strings.Contains(o.stderr, fix) {
				t.Errorf("%s, %s: %+v", fix, args, o)
			}
		}
	}
}

func TestExplainListsEachPath(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir ~/.aws; echo canary | tee .env >~/.aws/credentials`)
		before := s.snapshot()
		text := s.sh(`hermex explain -p sealed --hide Documnets --hide '*.pem'`)
		for _, line := range []string{
			`hidden +~/\.aws +hide ~/\.aws \(profile sealed\) +--read-only ~/\.aws`, `read-only +~ +read_only ~ \(profile sealed\) +--writable ~`,
			`writable +~/project +writable \. `, `hidden +~/project/\.env +hide \*\*/\.env `, `absent +~/project/Documnets +hide Documnets \(flag\) +check the spelling`,
			`absent +\*\.pem `, `\d+ more built-in paths`,
		} {
			if !regexp.MustCompile("(?m)^" + line).MatchString(strings.ReplaceAll(text, s.home, "~")) {
				s.Errorf("no line is %s", line)
			}
		}
		var e wrapper.Explanation
		err := json.Unmarshal([]byte(s.sh(`hermex explain -p sealed --json`)), &e)
		if want := (wrapper.PathRule{Path: s.home + "/.ssh", State: "hidden", BuiltIn: true, Rule: "hide ~/.ssh (profile sealed)"}); err != nil || !slices.Contains(e.Paths, want) {
			s.Errorf("%v: %+v is missing", err, want)
		}
		if after := s.snapshot(); !slices.Equal(after, before) {
			s.Errorf("explain has changed the home: %q", after)
		}
	})
}

func TestDoctorTriesFilesAndSockets(t *testing.T) {
	eachSite(t, func(s *site) {
		// Nobody writes to these pipes, so doctor would hang if it read them.
		s.sh(`mkdir ~/.aws; mkfifo .env ~/.netrc`)
		doctor := func(flags string) (open []string, o outcome) {
			o = outcomeOf(s.command("hermex", strings.Fields("doctor --path /usr/bin "+flags)...))
			for _, match := range regexp.MustCompile(`(?m)^open +(.*?)  `).FindAllStringSubmatch(o.stdout, -1) {
				open = append(open, match[1])
			}
			return open, o
		}
		if open, o := doctor("-p sealed"); strings.Contains(o.stdout, "6.12") {
			s.Skip("this kernel cannot close abstract sockets")
		} else if o.status != 0 || open != nil || strings.Count(o.stdout, "\nclosed") != 11 || strings.Contains(o.stdout, s.home) {
			s.Errorf("sealed: %+v", o)
		}
		if open, o := doctor("-p agent"); o.status != 0 || len(open) != 6 || !strings.Contains(o.stdout, "\n  "+s.home+"/.aws\n  "+s.home+"/.netrc\n  "+s.work+"/.env\n") {
			s.Errorf("agent: %+v", o)
		}
		for flags, way := range map[string]string{
			"--read-only ~/.ssh": "files in the home", "--read-only .env": ".env", "--writable ~": "a shell's start-up file", "--writable .git/hooks": "a git hook",
		} {
			if open, o := doctor("-p sealed " + flags); o.status != 1 || !slices.Equal(open, []string{way}) {
				s.Errorf("%s: %+v", flags, o)
			}
		}
	})
}

func TestLearnFindsAPath(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p ~/.aws ~/.config/other ~/notes; echo canary | tee ~/.aws/config >~/.aws/credentials; echo canary >key`)
		learn := func(flags, script string) outcome {
			return outcomeOf(s.command("hermex", slices.Concat(strings.Fields("learn -p sealed "+flags), []string{"sh", "-c", script})...))
		}
		if o := learn("", `mkdir -p ~/.config/tool && date >~/.config/tool/state`); o.stdout != "writable = [\"~/.config/tool\"]\n" {
			s.Errorf("%+v", o)
		}
		s.sh(`touch .envrc`)
		if o := learn("", `date >.envrc`); !strings.Contains(o.stdout, ".envrc") || !strings.Contains(o.stderr, "may run later") {
			s.Errorf("%+v", o)
		}
		const read = `cat ~/.aws/config >>seen; test -s ~/.aws/config`
		if o := learn("", read); o.status != 1 || o.stdout != "" || !strings.Contains(o.stderr, "--unhide") || s.sh("cat seen") != "" {
			s.Errorf("%+v", o)
		}
		if o := learn("--unhide", read); o.stdout != "read_only = [\"~/.aws/config\"]\n" || !strings.HasPrefix(o.stderr, "hermex: warning: ") {
			s.Errorf("%+v", o)
		}
		if o := learn("--unhide --secret A=file:key", `grep -q canary key`); o.status != 1 {
			s.Errorf("a secret's source was shown: %+v", o)
		}
		s.sh(`echo canary >~/.netrc; printf '[profiles.other.secrets]\nA.file = "%s/key"\nB.file = "~/.netrc"\nC.file = "~/.aws/credentials"' "$PWD" >m.toml`)
		if o := learn("--unhide -m m.toml", `grep -qs canary key ~/.netrc ~/.aws/credentials`); o.status != 1 {
			s.Errorf("the source of another profile's secret was shown: %+v", o)
		}
	})
}

// The hint sends people to the manual, which installs this file.
func TestTheAppArmorProfileIsWhereTheManualSays(t *testing.T) {
	manual, _ := os.ReadFile("../../docs/install.md")
	name := regexp.MustCompile(`cmd/\S+\.apparmor`).Find(manual)
	if profile, err := os.ReadFile("../../" + string(name)); err != nil || !strings.Contains(string(profile), "\n  userns,\n") {
		t.Errorf("%q: %v", name, err)
	}
}
