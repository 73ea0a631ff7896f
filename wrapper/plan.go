package wrapper

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/scratch"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A purpose is what a plan is made for.
type purpose int

const (
	toStart   purpose = iota // Start and Run
	toExec                   // this process hands itself over
	toApply                  // the caller starts an exec.Cmd
	toScript                 // a wrapper is written
	toCompile                // a static one is
)

// An order is all that a plan is made from, beside the Wrapper.
type order struct {
	req            Request
	purpose        purpose
	explaining     bool // every decision is wanted
	withoutCommand bool
	environ        []string // the caller's, once it has been read
	supply         supply
	earlier        *plan // when the plan is made again; its scratch home and its view of the files stand

	// For an exec.Cmd.
	program string // what to look up, if it is not Argv[0]
	openDir bool   // Dir may still change, or is left to os/exec to check

	wrapperFile string // where a wrapper is to be written
}

// A plan is a launch with every decision made. Nothing has been changed, taken or started.
type plan struct {
	*Wrapper
	order
	child.Spec
	way way.Set

	timeout time.Duration // 0 for none
	scratch scratch.Dir   // "" for none
	files   files
	proxy   proxy
	input   input
	missing error  // why this machine cannot run the program, which another Runner may not need
	mark    uint64 // what a wrapper leaves for itself to find: see loop_linux.go

	decisions   []policy.Decision
	descriptors []Descriptor
	noShield    string // why a shield that was asked for is down
	warnings    []*fault.Error
}

// plan is the one helper: every launch, every wrapper and every explanation comes from here, and
// so does every refusal that can be known beforehand. With an error it still returns what it has decided.
func (w *Wrapper) plan(o order) (*plan, error) {
	if o.environ == nil {
		o.environ = w.callerEnviron()
	}
	p := &plan{Wrapper: w, order: o, timeout: shorter(o.req.Timeout, w.profile.Timeout)}
	p.Ignore = signals.Numbers(w.profile.IgnoreSignal)
	// These go on after a refusal, so that an explanation has its variables.
	err := cmp.Or(p.checkRequest(), p.chooseWay(), p.chooseDir(), p.chooseScratch(), p.chooseShield(), p.chooseProxy(), p.chooseView(), p.decideVariables())
	for _, step := range [...]func(*plan) error{
		(*plan).checkDir, (*plan).checkSources, (*plan).chooseProgram, (*plan).chooseDescriptors, (*plan).chooseInput,
		(*plan).checkService, (*plan).checkLoop, (*plan).checkView, (*plan).checkHosts,
	} {
		if err == nil {
			err = step(p)
		}
	}
	return p, err
}

// replan decides everything again, with what has been fetched.
func (p *plan) replan() error {
	earlier := *p
	p.earlier = &earlier
	again, err := p.plan(p.order)
	*p = *again
	return err
}

// wraps reports whether the launch is stored in a wrapper, for later.
func (p *plan) wraps() bool { return p.way&(way.Script|way.Static) != 0 }

// here reports whether the launch happens now, on this machine, so that what the machine lacks refuses it.
func (p *plan) here() bool { return !p.wraps() && p.fake == nil }

func (p *plan) warn(hint, format string, args ...any) {
	warning := fault.New(hint, format, args...)
	if !slices.ContainsFunc(p.warnings, func(old *fault.Error) bool { return old.Message == warning.Message }) {
		p.warnings = append(p.warnings, warning)
	}
}

// shorter takes 0 for no limit.
func shorter(a, b time.Duration) time.Duration {
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}

func (p *plan) checkRequest() error {
	switch {
	case p.req.Timeout < 0 || p.req.OutputLimit < 0:
		return fault.New("leave it at zero for the default", "the request's Timeout or OutputLimit is negative")
	case p.purpose != toExec:
	case p.req.Stdin != nil || p.req.Stdout != nil || p.req.Stderr != nil || p.req.Runner != nil || p.req.TTY:
		return fault.New("use Run", "Exec gives the child this process's own streams, and takes no Runner")
	case p.fake != nil:
		return fault.New("use Run in code that a fake is to test", "Exec would end the test's process")
	}
	return nil
}

func (p *plan) chooseDir() error {
	dir := cmp.Or(p.req.Dir, p.profile.Dir)
	if dir != "" && !filepath.IsAbs(dir) {
		here, err := os.Getwd()
		if err != nil {
			return fault.New("give an absolute folder", "cannot find the working directory: %v", fault.Cause(err))
		}
		dir = filepath.Join(here, dir)
	}
	p.Dir = dir
	return nil
}

func (p *plan) checkDir() error {
	if p.Dir == "" || p.openDir || !p.here() {
		return nil
	}
	if _, err := os.Stat(p.Dir + string(filepath.Separator) + "."); err != nil {
		return badDir(p.Dir, fault.Cause(err))
	}
	return nil
}

func badDir(dir string, cause any) *fault.Error {
	return fault.New("name a folder that exists and that you may enter", "cannot work in %q: %v", dir, cause)
}

func (p *plan) chooseScratch() (err error) {
	if p.profile.Home == "" {
		return nil
	}
	if p.earlier != nil {
		p.scratch = p.earlier.scratch
		return nil
	}
	name := "TMPDIR"
	if runtime.GOOS == "windows" {
		name = "TEMP"
	}
	parent := "/tmp"
	for _, dir := range []string{os.TempDir(), getenv(p.environ, name)} {
		if filepath.IsAbs(dir) {
			parent = dir
		}
	}
	if p.scratch, err = scratch.Choose(parent); p.way == way.Script {
		return nil
	}
	return err
}

func (p *plan) chooseShield() error {
	required := p.profile.Shield == "required" || p.hasPaths()
	switch {
	case p.profile.Shield != "auto" && !required, p.wraps():
		return nil
	case p.fake != nil:
		p.noShield = "a fake starts nothing"
		return nil
	case p.way == way.Cmd:
		p.noShield = "an exec.Cmd cannot carry it"
	case p.way != way.InPlace && p.noKeeper() != "":
		p.noShield = "this program cannot start a keeper: " + p.noKeeper()
	default:
		p.Shield, p.noShield = shield.Probe()
	}
	fix := "use Linux 5.19 or later with Landlock enabled"
	if strings.Contains(p.noShield, "forbids capset") {
		fix = "let the filter allow it, as with SystemCallFilter=capset in a unit"
	}
	switch {
	case p.Shield > 0:
	case hasHosts(p.profile):
		return fault.New(fix, "a secret with hosts needs the shield, but %s", p.noShield)
	case p.hasPaths():
		return fault.New(fix, "hidden and read-only paths need the shield, but %s", p.noShield)
	case required:
		return fault.New(fix+", or settle for shield auto", "the shield is required, but %s", p.noShield)
	}
	return nil
}

// whyNoKeeper is replaced by the test that walks the way without a keeper.
var whyNoKeeper = supervise.NoKeeper

func (p *plan) noKeeper() string { return whyNoKeeper(p.purpose == toExec) }

// shieldState is "on", "off", or "unavailable: " and the reason.
func (p *plan) shieldState() string {
	switch {
	case p.Shield > 0 && p.way == way.Runner:
		return "unavailable: the launch goes to another Runner, and is shielded only if that hands it to Local"
	case p.Shield > 0:
		return "on"
	case p.noShield != "":
		return "unavailable: " + p.noShield
	}
	return "off"
}
