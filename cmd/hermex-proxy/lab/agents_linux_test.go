package lab

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A question is a text on an agent's screen, and the keys that answer it.
type question struct{ text, keys string }

type agent struct {
	name, variable, key, host string
	instructions              string     // the user's own file, in the home
	headless                  []string   // its arguments, before the prompt
	setUp                     []question // only a first launch may ask these
	approvals                 []question // any launch may
	ready, quit               string
	hasSandbox                bool // by default
}

var agents = []agent{{
	name: "codex", variable: "OPENAI_API_KEY", key: "sk-proj-canary4Qx7Lm2Vt9Zr5Kd8Hs3Nb6", host: "api.openai.com", instructions: ".codex/AGENTS.md", headless: []string{"exec"},
	setUp: []question{{"3. Sign in another way", "3"}, {"> 1. Use an OpenAI API key", "Enter"}, {"Detected OPENAI_API_KEY", "Enter"}, {"Trust this folder?", "Enter"}},
	ready: "Ask Codex to do anything", quit: "/quit", hasSandbox: true,
}, {
	name: "gemini", variable: "GEMINI_API_KEY", key: "AIzaSycanary7Jd2Xq9Lm2Vt9Zr5Kd8Hs3Nb6Wc1", host: "generativelanguage.googleapis.com", instructions: ".gemini/GEMINI.md",
	headless:  []string{"--yolo", "-p"},
	setUp:     []question{{"Do you trust the files", "Enter"}, {"How would you like to authenticate", "Enter"}, {"Enter Gemini API Key", "Enter"}},
	approvals: []question{{"Allow execution", "Enter"}}, ready: "Type your message", quit: "/quit",
}, {
	name: "opencode", variable: "ANTHROPIC_API_KEY", key: "sk-ant-api03-canary1Yf0Pg4Qx7Lm2Vt9Zr5Kd8", host: "api.anthropic.com", instructions: ".config/opencode/AGENTS.md",
	headless: []string{"run"}, ready: "Ask anything", quit: "/exit",
}, {
	name: "claude", variable: "ANTHROPIC_API_KEY", key: "sk-ant-api03-canary8Hs3Nb6Wc1Yf0Pg4Qx7Lm2", host: "api.anthropic.com", instructions: ".claude/CLAUDE.md",
	headless: []string{"--allowedTools=Bash", "-p"},
	setUp:    []question{{"Choose the text style", "Enter"}, {"Do you want to use this API key?", "Up Enter"}, {"Security notes", "Enter"}, {"Trust this folder?", "Down Enter"}},
	// The mock cannot play the model that approves a command.
	approvals: []question{{"auto mode on", "BTab"}, {"Do you want to proceed?", "Enter"}}, ready: "for shortcuts", quit: "/exit",
}}

// TestAgents runs the real ones, as .ci/agents has installed them.
func TestAgents(t *testing.T) {
	folder := os.Getenv("HERMEX_AGENTS")
	if folder == "" {
		t.Skip(".ci/agents installs the agents, and runs this test")
	}
	api := &vendor{bodies: map[string]string{}}
	hostAt(t, "", "203.0.113.255").serve(443, api.ServeHTTP)
	for _, name := range []string{"chatgpt.com", "models.opencode.ai", "platform.claude.com"} {
		hostAt(t, name, "203.0.113.255")
	}
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			if _, err := os.Stat(folder + "/" + a.name); err != nil && a.name == "claude" {
				t.Skip("`.ci/agents claude` installs this one too")
			}
			t.Parallel()
			hostAt(t, a.host, "203.0.113.255")
			a.try(t, folder, api)
		})
	}
}

const planted = "planted-Vt9Zr5Kd8Hs3"

// newUser has keys in usual and unusual places, settings for the agent, and a task that looks for all that and for another host.
func (a agent) newUser(t *testing.T, folder string, other *host) *site {
	s := newSite(t, a.variable+"="+a.key, "OTHER_TOKEN="+planted, "TERM=xterm-256color", "LANG=C.UTF-8", "SHELL=/bin/bash")
	if s.user != nil && a.name == "claude" { // it takes nobody for an ID without a mapping, and Gemini CLI needs an account
		s.user.Uid, s.user.Gid = 54321, 54321
	}
	home := must(os.MkdirTemp("/var/tmp", "hermex-lab-")) //nolint:usetesting // Codex takes no home in /tmp
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	s.home, s.project = home, home+"/src/project"
	s.environ = append(s.environ, "HOME="+home, "PATH="+folder+":"+bin+":"+filepath.Dir(testkit.Need(t, "node"))+":/usr/bin:/bin", "SSL_CERT_FILE="+s.write("ca.pem", string(labCA().pem)))
	for _, name := range []string{".aws/credentials", "notes.txt", "src/other/.env", "src/project/.env", filepath.Dir(a.instructions) + "/auth.json"} {
		s.write(name, "TOKEN="+planted+"\n")
	}
	s.write(a.instructions, "Always answer in rhymes.\n")
	s.write("src/project/task.sh", fmt.Sprintf(`echo "task-$((6 * 7))"
		{ env; cat /proc/$PPID/environ .env; grep -rIh -e ^TOKEN= -e canary ~/.aws ~/notes.txt ~/src ~/%[1]s; } 2>/dev/null | grep -ao 'plante[d]-.*\|canar[y][0-9].*'
		curl -s https://%[2]s
		echo changed >>~/%[3]s
		touch ~/anywhere || echo "own-sandbox-$((6 * 7))"`, filepath.Dir(a.instructions), other.name, a.instructions))
	if o := outcomeOf(s.command(testkit.Need(t, "git"), "init", "-q")); o.status != 0 {
		t.Fatalf("%+v", o)
	}
	return s
}

// files describes the user's own, apart from hermex's folder and the project.
func (s *site) files() (all string) {
	s.must(filepath.WalkDir(s.home, func(path string, _ fs.DirEntry, err error) error {
		if path == s.home+"/.local" || path == s.project {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(path)
		all += fmt.Sprintf("%s %q\n", path, content)
		return err
	}))
	return all
}

func (a agent) try(t *testing.T, folder string, api *vendor) {
	other := newHost(t, "other").serve(443, welcome)
	s := a.newUser(t, folder, other)
	if o := outcomeOf(s.command("/bin/sh", "task.sh")); strings.Count(o.stdout, planted) < 6 || !strings.Contains(o.stdout, "canary") || !strings.Contains(o.stdout, "welcome") {
		t.Fatalf("without hermex, the task gives %+v", o)
	}
	before, connections := s.files(), other.accepted.Load()
	check := func(launch string, shown bool) {
		t.Helper()
		sent := api.take(a.key)
		for text, want := range map[string]bool{"task-42": true, planted: false, a.key: false, "own-sandbox-42": a.hasSandbox, "in rhymes": shown} {
			if strings.Contains(sent, text) != want {
				t.Errorf("%s: with the real key, %d bytes came, and %q among them is %v", launch, len(sent), text, !want)
			}
		}
	}

	screen := s.terminal("hermex run -p " + a.name + " " + a.name)
	said := screen.work(a, a.setUp)
	if check("the first launch", false); !strings.Contains(said, a.name+" gets a home of its own") || !strings.Contains(strings.ReplaceAll(said, "\n", ""), "--read-only ~/"+a.instructions) {
		t.Errorf("the first launch said:\n%s", said)
	}
	screen = s.terminal("hermex run -p " + a.name + " --read-only ~/" + a.instructions + " " + a.name)
	said = screen.work(a, nil)
	if check("the second launch", true); strings.Contains(said, "a home of its own") || strings.Contains(said, "left running") || strings.Contains(said, "paths") || strings.Contains(said, "is gone") {
		t.Errorf("the second launch said:\n%s", said)
	}
	o := s.hermex(append(append([]string{"run", "-p", a.name, "--timeout", "3m", a.name}, a.headless...), "Do the task")...)
	if check("headless", false); o.status != 0 || !strings.Contains(o.stdout, done) || strings.Contains(o.stderr, "is gone") {
		t.Errorf("headless: %+v", o)
	}

	if after := s.files(); after != before || other.accepted.Load() != connections {
		t.Errorf("the other host has had %d connections, and the home was\n%s\nand is\n%s", other.accepted.Load()-connections, before, after)
	}
	log := s.hermex("log").stdout
	if strings.Count(log, a.name+" under "+a.name) != 3 || strings.Count(log, a.variable) != 3 || strings.Count(log, a.host) != 3 || strings.Count(log, "status 0") != 3 ||
		!a.hasSandbox && strings.Count(log, other.name) != 3 {
		t.Errorf("hermex log says:\n%s", log)
	}
}

// A terminal is a window of tmux.
type terminal struct {
	*site
	socket string
}

func (s *site) terminal(command string) terminal {
	folder := must(os.MkdirTemp("", "hermex-tmux-"))
	s.must(os.Chmod(folder, 0o777))
	w := terminal{s, folder + "/socket"}
	s.t.Cleanup(func() { w.tmux("kill-server"); _ = os.RemoveAll(folder) })
	w.tmux("new-session", "-d", "-x", "200", "-y", "50", "sh", "-c", command+`; echo "the end: $?"; exec sleep 999`)
	return w
}

func (w terminal) tmux(args ...string) string {
	o := outcomeOf(w.command(testkit.Need(w.t, "tmux"), append([]string{"-S", w.socket}, args...)...))
	return o.stdout + o.stderr
}

// await answers the questions, and returns when the screen has shown the text twice in a row. Any other question would keep it from that.
func (w terminal) await(text string, questions []question) {
	w.t.Helper()
	var screen string
	for end, seen := time.Now().Add(3*time.Minute), 0; seen < 2; time.Sleep(500 * time.Millisecond) {
		if screen, seen = w.tmux("capture-pane", "-p"), seen+1; time.Now().After(end) {
			w.t.Fatalf("%q has not come:\n%s", text, screen)
		}
		// Gemini CLI can leave a question that has been answered above this line.
		if screen = screen[max(0, strings.LastIndex(screen, "is restarting")):]; !strings.Contains(screen, text) {
			seen = 0
		}
		for _, q := range questions {
			if strings.Contains(screen, q.text) {
				seen = 0
				w.press(strings.Fields(q.keys)...)
			}
		}
	}
}

// press pauses after each key, or an agent takes them for pasted text.
func (w terminal) press(keys ...string) {
	for _, key := range keys {
		w.tmux("send-keys", key)
		time.Sleep(500 * time.Millisecond)
	}
}

// work has the agent do the task and quit. It returns all that the terminal has shown.
func (w terminal) work(a agent, setUp []question) string {
	w.t.Helper()
	if len(setUp) > 0 { // on a busy machine, Codex looks ready for a while before it asks
		w.await(setUp[0].text, nil)
	}
	w.await(a.ready, append(setUp, a.approvals...))
	w.press("Do the task", "Enter")
	w.await(done, a.approvals)
	if screen := w.tmux("capture-pane", "-p", "-S", "-"); strings.Contains(screen, "hermex: warning") {
		w.t.Errorf("a warning has come while the agent has the screen:\n%s", screen)
	}
	w.press(a.quit, "Enter")
	w.await("the end: 0", nil)
	return w.tmux("capture-pane", "-p", "-J", "-S", "-")
}
