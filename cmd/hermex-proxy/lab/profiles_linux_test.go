package lab

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// These tests have the profiles of whole agents, with a shell in the agent's place.

func TestEachAgentsProfileGivesALastingStandInOrNothing(t *testing.T) {
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "OTHER_TOKEN="+planted)
			names := func(o outcome) (list []string) {
				for line := range strings.Lines(o.stdout) {
					name, _, _ := strings.Cut(line, "=")
					list = append(list, name)
				}
				return slices.DeleteFunc(list, func(name string) bool { return strings.Contains(name, "AUTOUPDATE") })
			}
			private, keyless := s.hermex("run", "-p", "private", "env"), s.hermex("run", "-p", a.name, "env")
			if !slices.Equal(names(keyless), names(private)) || keyless.status != 0 || !strings.Contains(keyless.stderr, "gets a home of its own") {
				t.Errorf("without a key: %+v\nunder private: %+v", keyless, private)
			}
			s.environ = append(s.environ, a.variable+"="+a.key)
			first := s.hermex("run", "-p", a.name, "printenv", a.variable)
			if len(first.stdout) != len(a.key)+1 || strings.Contains(first.stdout, "canary") || first != s.hermex("run", "-p", a.name, "printenv", a.variable) || first.stderr != "" {
				t.Errorf("with one: %+v", first)
			}

			s.write(".config/hermex/manifest.toml", "profiles."+a.name+`.network = ["more.test"]`)
			if o := s.hermex("run", "-p", a.name, "true"); o.status != 125 || !strings.Contains(o.stderr, "give yours another name") {
				t.Errorf("with the user's own of that name: %+v", o)
			}
		})
	}
}

func TestASavedStandInOutlastsItsKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	h := newHost(t, "api").serve(443, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprint(w, digest(strings.NewReader(r.Header.Get("X-Api-Key")+password)))
	})
	flags, environ := "-p private --secret K=env:K --secret-hosts K="+h.name, s.environ
	for _, key := range []string{"sk-proj-madeUp0123456789abcdef", "sk-proj-shorter0123456A", "sk-proj-made_Up-123456789abcde", "sk-proj-Longer0123456789abcdef0123456789"} {
		s.environ = append(slices.Clip(environ), "K="+key)
		o := s.run(flags, `test -e ~/saved || echo $K >~/saved; for k in $(cat ~/saved) $K; do curl -sS -H "X-Api-Key: $k" https://`+h.name+`; curl -sS -u me:$k https://`+h.name+`; done`)
		if want := strings.Repeat(digest(strings.NewReader(key)), 4); o.stdout != want {
			t.Errorf("%s: %+v", key, o)
		}
	}
}

func TestTheUsualSlipsWithAnAgentGetAHint(t *testing.T) {
	t.Parallel()
	s := newSite(t, "ANTHROPIC_BASE_URL=https://gateway.test")
	s.prepare(`ln -s /bin/true claude; mkdir -p ~/.claude/skills ~/dotfiles; echo linked >~/dotfiles/skill; ln -s ~/dotfiles/skill ~/.claude/skills/`)
	if o := s.run("-p claude", "curl -s $ANTHROPIC_BASE_URL"); !strings.Contains(o.stderr, "ANTHROPIC_BASE_URL needs the key too") || !strings.Contains(o.stderr, " --read-only '~/.claude/skills/*'") {
		t.Errorf("a gateway, and a linked skill: %+v", o)
	}
	if o := s.run("-p claude --read-only ~/.claude/skills/*", "cat ~/.claude/skills/skill"); o != (outcome{stdout: "linked\n"}) {
		t.Errorf("with those flags: %+v", o)
	}
	if o := newSite(t, "ANTHROPIC_BASE_URL=http://gateway.test").run("-p claude", "curl -s $ANTHROPIC_BASE_URL"); !strings.Contains(o.stderr, "ANTHROPIC_BASE_URL has no TLS") {
		t.Errorf("a gateway without TLS: %+v", o)
	}
	if bare, meant := s.hermex("run", "./claude", "-p", "hi"), s.hermex("run", "-p", "strict", "./claude"); !strings.Contains(bare.stderr, "put -p claude before") || meant != (outcome{}) {
		t.Errorf("without a profile: %+v, and under strict: %+v", bare, meant)
	}
}

func TestAGatewayGetsAKeyOrTheUserIsTold(t *testing.T) {
	t.Parallel()
	const key, warning = "GEMINI_API_KEY=AIzaMadeUp0123456789abcdef", "the host of GOOGLE_GEMINI_BASE_URL gets only a worthless stand-in for GEMINI_API_KEY"
	secure := newSite(t, "GOOGLE_GEMINI_BASE_URL=https://gateway.test/v1", key)
	for flags, warns := range map[string]bool{"--network gateway.test": true, "--secret-hosts GEMINI_API_KEY=gateway.test": false} {
		if o := secure.run("-p gemini "+flags, ":"); o.status != 0 || strings.Contains(o.stderr, warning) != warns {
			t.Errorf("%s: %+v", flags, o)
		}
	}
	if o := newSite(t, "OPENAI_API_KEY=sk-madeUp0123456789").hermex("run", "-p", "codex", "--network", "gateway.test", "true", "-c", `openai_base_url="https://gateway.test"`); !strings.Contains(o.stderr, "the host of openai_base_url gets only") {
		t.Errorf("in a setting of Codex: %+v", o)
	}
	codex := newSite(t, "OPENAI_API_KEY=sk-madeUp0123456789", "CODEX_API_KEY=sk-madeUp9876543210", "FROM="+token)
	for flags, hint := range map[string]string{
		"--secret-hosts OPENAI_API_KEY=gateway.test": "--secret-hosts CODEX_API_KEY=HOST\n",
		"--secret-hosts OPENAI_API_KEY=gateway.test --secret-hosts CODEX_API_KEY=gateway.test --secret K=env:FROM --secret-hosts K=forge.test": "",
	} {
		if o := codex.run("-p codex "+flags, ": -c openai_base_url=https://gateway.test hi"); !strings.Contains(o.stderr, hint) || strings.Contains(o.stderr, "stand-in") != (hint != "") {
			t.Errorf("in a script, with two keys and %s: %+v", flags, o)
		}
	}
	h := newHost(t, "gateway").serve(80, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Key")) })
	const ask = `curl -s -H "X-Key: $GEMINI_API_KEY" $GOOGLE_GEMINI_BASE_URL`
	address, flags := "GOOGLE_GEMINI_BASE_URL=http://"+h.name, "-p gemini --network "+h.name
	if o := newSite(t, address, key).run(flags+" --allow GEMINI_API_KEY", ask); !strings.Contains(o.stderr, warning) || !strings.Contains(o.stderr, "--allow GATEWAY_TOKEN") {
		t.Errorf("without TLS: %+v", o)
	}
	if o := newSite(t, address, "GATEWAY_TOKEN=own").run(flags+" --allow GATEWAY_TOKEN", "GEMINI_API_KEY=$GATEWAY_TOKEN; "+ask); o.stdout != "own" || strings.Contains(o.stderr, "stand-in") {
		t.Errorf("with a token of its own: %+v", o)
	}
}

func TestTheHintForAGatewayNamesItsVendorsKeys(t *testing.T) {
	t.Parallel()
	const address, anthropic, openai = "https://gateway.test", "in --secret-hosts ANTHROPIC_API_KEY=HOST\n", "in --secret-hosts OPENAI_API_KEY=HOST\n"
	const both = "in --secret-hosts CODEX_API_KEY=HOST --secret-hosts OPENAI_API_KEY=HOST\n"
	s := newSite(t, "ANTHROPIC_API_KEY=sk-ant-madeUp0123456789", "OPENAI_API_KEY=sk-madeUp0123456789", "CODEX_API_KEY=sk-madeUp9876543210", "FROM="+token)
	s.prepare("echo ANTHROPIC_BASE_URL=" + address + " >settings")
	for _, c := range []struct{ flags, script, hint string }{
		{"-p opencode --set OPENAI_BASE_URL=" + address, ":", openai},
		{"-p opencode --set OPENAI_BASE_URL=" + address + " --secret-hosts ANTHROPIC_API_KEY=gateway.test", ":", openai},
		{"-p opencode --set OPENAI_BASE_URL=" + address + " --secret-hosts OPENAI_API_KEY=gateway.test", ":", ""},
		{"-p opencode --set OPENAI_BASE_URL=" + address + " --secret K=env:FROM --secret-hosts K=gateway.test", ":", ""},
		{"-p claude --set OPENAI_BASE_URL=" + address, ":", ""},
		{"-p claude --env-file settings", ":", anthropic},
		{"-p claude", "export ANTHROPIC_BASE_URL=" + address + "; :", anthropic},
		{"-p claude --network gateway.test:8443", "ANTHROPIC_BASE_URL=" + address + ":8443 true", "ANTHROPIC_API_KEY=HOST:PORT\n"},
		{"-p claude", "ANTHROPIC_BASE_URL=http://gateway.test true", "unset ANTHROPIC_API_KEY,"},
		{"-p claude --set ANTHROPIC_BASE_URL=https://unlisted.test", "curl -s $ANTHROPIC_BASE_URL", anthropic},
		{"-p codex", "(: -c openai_base_url=" + address + ")", both},
		{"-p codex", `: -c "openai_base_url=\"` + address + `\""`, both},
	} {
		if o := s.run(c.flags+" --network gateway.test", c.script); !strings.Contains(o.stderr, c.hint) || strings.Contains(o.stderr, "stand-in") && c.hint == "" {
			t.Errorf("%+v: %+v", c, o)
		}
	}
}

func TestARecordHasEachHostOnce(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "listed").serve(80, welcome).serve(443, welcome)
	s.run("--record true --network "+h.name, fmt.Sprintf("for i in 1 2; do curl -s %s https://%[1]s %[1]s:81 unlisted.test; done", h.name))
	var launches []struct{ Reached, Refused []string }
	s.must(json.Unmarshal([]byte(s.hermex("log", "--json").stdout), &launches))
	if got, want := fmt.Sprint(launches), fmt.Sprintf("[{[%s] [%s unlisted.test]}]", h.name, h.at(81)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARecordHasASecretsHostOnlyIfItWasReached(t *testing.T) {
	t.Parallel()
	s, up, down := newSite(t, "FROM="+token), newHost(t, "answers").serve(443, welcome), newHost(t, "closed")
	s.run("--record true --network none --secret K=env:FROM --secret-hosts K="+up.name+","+down.name, "curl -s https://"+up.name+" https://"+down.name)
	var launches []struct{ Reached []string }
	s.must(json.Unmarshal([]byte(s.hermex("log", "--json").stdout), &launches))
	if got := fmt.Sprint(launches); got != "[{["+up.name+"]}]" {
		t.Error(got)
	}
}

func TestAWarningWaitsWhileTheChildHasTheTerminal(t *testing.T) {
	t.Parallel()
	s, h := newSite(t, "FROM="+token), newHost(t, "down")
	script := "curl -sf https://" + h.name + "; sleep 0.2; echo drawn"
	flags := "--secret TOKEN=env:FROM --secret-hosts TOKEN=" + h.name
	cmd := s.command("hermex", runArgs(flags, script+" >&2")...)
	if said := outcomeOf(cmd).stderr; !strings.HasPrefix(said, "hermex: warning") || !strings.HasSuffix(said, "drawn\n") {
		t.Fatalf("without a terminal: %q", said)
	}
	cmd = s.command("hermex", runArgs(flags, script)...)
	screen, err := pty.Start(cmd)
	s.must(err)
	defer func() { _, _ = cmd.Wait(), screen.Close() }()
	shown, _ := io.ReadAll(screen) // it ends with an error
	if !strings.HasPrefix(string(shown), "drawn\r\nhermex: warning") {
		t.Errorf("with one: %q", shown)
	}
}
