package wrapper

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/scratch"
	"github.com/hermex-dev/hermex/wrapper/internal/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// A plan is a launch with every decision made and nothing started.
type plan struct {
	child.Spec
	decisions []policy.Decision
	noShield  string // why a shield that was asked for is down
}

// A setting is how a request is going to be carried out.
type setting struct {
	program    string // what to look up, if it is not the request's argv[0]
	scratch    scratch.Dir
	bareCmd    bool
	supervised bool
	explaining bool
}

// plan is the one helper: every launch, and every explanation of one, comes from here. With an
// error it still returns what it had decided by then.
func (w *Wrapper) plan(req *Request, s setting) (*plan, error) {
	p, err := w.decide(req, s)
	if err != nil {
		return p, err
	}
	if p.Args, err = w.argv(req); err != nil {
		return p, err
	}
	if err := checkDir(p.Dir); err != nil {
		return p, err
	}
	if p.Path, err = w.find(p, cmp.Or(s.program, p.Args[0])); err != nil {
		return p, err
	}
	if err := checkSize(p.Args, p.Env); err != nil {
		return p, err
	}
	return p, w.keepDescriptors(p)
}

// decide is the part of a plan that needs no command.
func (w *Wrapper) decide(req *Request, s setting) (*plan, error) {
	p := &plan{}
	p.Dir, p.Ignore = cmp.Or(req.Dir, w.profile.Dir), signals.Numbers(w.profile.IgnoreSignal)
	if p.Dir != "" && !filepath.IsAbs(p.Dir) {
		here, err := os.Getwd()
		if err != nil {
			return p, fault.New("give an absolute folder", "cannot find the working directory: %v", fault.Cause(err))
		}
		p.Dir = filepath.Join(here, p.Dir)
	}
	outcome := policy.Decide(&w.profile.Profile, w.input(req, s, p.Dir))
	p.Env, p.decisions = outcome.Env, outcome.Decisions
	return p, cmp.Or(w.chooseShield(p, s), outcome.Err(), w.checkProcess())
}

func (w *Wrapper) input(req *Request, s setting, dir string) policy.Input {
	in := policy.Input{OS: runtime.GOOS, Environ: w.callerEnviron(), Untrusted: req.Env, Dir: dir, Brief: !s.explaining && w.logger == nil}
	if s.scratch != "" {
		home, temp := policy.Value{Text: s.scratch.Home(), Source: "scratch home"}, policy.Value{Text: s.scratch.Temp(), Source: "scratch home"}
		in.Supplied = map[string]policy.Value{"HOME": home, "TMPDIR": temp}
		if runtime.GOOS == "windows" {
			in.Supplied["USERPROFILE"], in.Supplied["TEMP"], in.Supplied["TMP"] = home, temp, temp
		}
	}
	if w.profile.Context != nil {
		// What cannot be found stays empty, and the variable is left out.
		in.Context = policy.Context{Config: w.manifest.File, Workspace: dir, ServiceName: w.profile.Name}
		if w.manifest.File != "" {
			in.Context.Home = filepath.Dir(w.manifest.File)
		}
		if dir == "" {
			in.Context.Workspace, _ = os.Getwd()
		}
		in.Exe, _ = os.Executable()
		in.Time, in.Timeout = time.Now(), w.timeout(req)
	}
	return in
}

// timeout is the shorter of the request's and the profile's, or 0 for none.
func (w *Wrapper) timeout(req *Request) time.Duration {
	if req.Timeout > 0 && w.profile.Timeout > 0 {
		return min(req.Timeout, w.profile.Timeout)
	}
	return cmp.Or(req.Timeout, w.profile.Timeout)
}

func (w *Wrapper) chooseShield(p *plan, s setting) error {
	switch {
	case w.profile.Shield != "auto" && w.profile.Shield != "required":
		return nil
	case s.bareCmd:
		p.noShield = "an exec.Cmd cannot carry it"
	case s.supervised && supervise.NoKeeper() != "":
		p.noShield = "this program cannot start a keeper: " + supervise.NoKeeper()
	default:
		p.Shield, p.noShield = shield.Probe()
	}
	if p.Shield == 0 && w.profile.Shield == "required" {
		return fault.New("use Linux 5.19 or later with Landlock enabled, or settle for shield auto",
			"the shield is required, but %s", p.noShield)
	}
	return nil
}

// shieldState is "on", "off", or "unavailable: " and the reason.
func (p *plan) shieldState() string {
	switch {
	case p.Shield > 0:
		return "on"
	case p.noShield != "":
		return "unavailable: " + p.noShield
	}
	return "off"
}

func (w *Wrapper) checkProcess() error {
	p := w.profile
	if p.Limit != (manifest.Limit{}) && p.Runner != "systemd" {
		return fault.New(`add --runner systemd, or runner = "systemd"`, "limit needs the systemd runner")
	}
	var key string
	switch {
	case runtime.GOOS == "linux":
		return nil
	case p.Inhibit != "":
		key = "inhibit"
	case p.Runner == "systemd":
		key = "the systemd runner"
	case p.StdinCredential != "":
		key = "stdin_credential"
	case runtime.GOOS == "windows" && len(p.KeepFD)+len(p.IgnoreSignal) > 0:
		key = "keep_fd or ignore_signal"
	default:
		return nil
	}
	return fault.New("leave it out on this system", "%s is not available on %s", key, runtime.GOOS)
}

func checkDir(dir string) error {
	if dir == "" {
		return nil
	}
	if _, err := os.Stat(dir + string(filepath.Separator) + "."); err != nil {
		return badDir(dir, fault.Cause(err))
	}
	return nil
}

func badDir(dir string, cause any) *Error {
	return fault.New("name a folder that exists and that you may enter", "cannot work in %q: %v", dir, cause)
}

// keepDescriptors takes the profile's, and the sockets that the child's environment announces.
func (w *Wrapper) keepDescriptors(p *plan) error {
	for _, fd := range w.profile.KeepFD {
		if !descriptors.Inheritable(fd) {
			return fault.New(fmt.Sprintf("open it for hermex, as in %d<FILE", fd), "descriptor %d is to be kept, but was not inherited", fd)
		}
	}
	sockets := systemd.Sockets(getenv(p.Env, "LISTEN_PID"), getenv(p.Env, "LISTEN_FDS"))
	for _, fd := range sockets {
		if !descriptors.Inheritable(fd) {
			return fault.New("whatever started hermex has to pass the sockets on", "LISTEN_FDS announces descriptor %d, which was not inherited", fd)
		}
	}
	p.KeepFD = slices.Concat(sockets, w.profile.KeepFD)
	slices.Sort(p.KeepFD)
	p.KeepFD = slices.Compact(p.KeepFD)
	return nil
}

// announce tells of a launch that is about to start.
func (w *Wrapper) announce(p *plan) {
	if w.profile.Everything {
		w.warnInherit.Do(func() {
			fmt.Fprintln(os.Stderr, "hermex: warning: profile inherit passes the whole environment, secrets too")
		})
	}
	if w.logger == nil {
		return
	}
	var passed, dropped []string
	for _, d := range p.decisions {
		if d.Action == policy.Dropped {
			dropped = append(dropped, d.Name)
		} else {
			passed = append(passed, d.Name)
		}
	}
	slices.Sort(passed)
	slices.Sort(dropped)
	w.logger.Info("launch", "profile", w.profile.Name, "program", p.Path,
		"passed", strings.Join(passed, " "), "dropped", strings.Join(dropped, " "), "shield", p.shieldState())
}

// getenv reads a name from an environment as the OS would.
func getenv(env []string, name string) string {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' &&
			(entry[:len(name)] == name || runtime.GOOS == "windows" && strings.EqualFold(entry[:len(name)], name)) {
			return entry[len(name)+1:]
		}
	}
	return ""
}
