package launch

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// ForCmd is the way in which the caller starts an exec.Cmd. With lateDir, its Dir may still change.
func ForCmd(s Setup, cmd *exec.Cmd, lateDir bool) Setup {
	if len(cmd.Args) == 0 {
		cmd.Args = []string{cmd.Path}
	}
	lacks := func(demand string) error {
		return fault.New("use Wrapper.Run", "profile %s asks for %s, which an exec.Cmd cannot carry", s.Profile.Name, demand)
	}
	s.Request = plan.Request{Argv: cmd.Args, Dir: cmd.Dir, Program: requestedName(cmd), LateDir: lateDir}
	s.Way = plan.Way{Here: true, NoShield: "an exec.Cmd cannot carry it", NoDescriptors: lacks}
	if demand := unmet(s.Profile, way.Cmd); demand != "" {
		s.refuse(lacks(demand))
	}
	return withoutExec(s)
}

// requestedName undoes exec.Command's lookup, which leaves the bare name in Args[0] and its find
// in Path. A Path that ends in another name was the caller's own choice.
func requestedName(cmd *exec.Cmd) string {
	name, found := cmd.Args[0], filepath.Base(cmd.Path)
	if cmd.Path == "" || found == name || filepath.Separator == '\\' && strings.TrimSuffix(found, filepath.Ext(found)) == name {
		return name
	}
	return cmd.Path
}

// Fill writes a plan that was made for [ForCmd] into a Cmd.
func Fill(cmd *exec.Cmd, r Ready) error {
	spec, fake := r.Plan.Spec(), r.Setup.Fake
	cmd.Path, cmd.Env, cmd.Dir = spec.Path, spec.Env, spec.Dir
	if len(spec.Args) != len(cmd.Args) { // A batch file has gone to cmd.exe.
		cmd.Args = spec.Args
	}
	if fake != nil {
		return fake.Divert(cmd)
	}
	return nil
}

// Finish is the last step before a Cmd starts.
func Finish(cmd *exec.Cmd, r Ready) {
	announce(r)
	osfile.CloseLeaks(cmd)
}

// FollowDir gives a Cmd whose Dir has been set since [Fill] what depends on that: a relative program,
// and variables such as PWD. planIn makes the plan for another folder.
func FollowDir(cmd *exec.Cmd, r Ready, planIn func(dir string, late bool) (*plan.Plan, error)) error {
	p, program := r.Setup.Profile, r.Setup.Program
	before, relative := r.Plan.Spec(), lookup.IsPath(program) && !filepath.IsAbs(program)
	if cmd.Path != before.Path || cmd.Dir == before.Dir && !relative {
		return nil
	}
	second, err := planIn(cmd.Dir, !relative)
	if err != nil {
		return err
	}
	now := second.Spec()
	switch {
	case relative && len(p.Commands) > 0 && now.Path != before.Path:
		return plan.NotListed(p, program)
	case len(now.Args) != len(before.Args): // Only cmd.exe adds arguments, and Start has already chosen its file.
		return fault.New("write its extension too, or give its full path", "%s turns out to be a batch file", fault.Name(program))
	}
	names := []string{"PWD"}
	if p.Context != nil {
		names = append(names, p.Context.Prefix+"_AGENT_WORKSPACE")
	}
	for _, name := range names {
		if i := slices.Index(cmd.Env, name+"="+environ.Get(before.Env, name)); i >= 0 { // unless the caller has changed it
			cmd.Env[i] = name + "=" + environ.Get(now.Env, name)
		}
	}
	return nil
}

// BeforeStart returns a context with which a Cmd calls last when it starts, after its caller has
// set what it wants. An error keeps it from starting. Start asks its context whether it is done
// before it reads Env, Dir and ExtraFiles, and that is the only call it makes to other code.
func BeforeStart(ctx context.Context, last func() error) context.Context {
	return &startHook{Context: ctx, last: last}
}

type startHook struct {
	context.Context
	last    func() error
	once    sync.Once
	refusal error
}

func (h *startHook) Done() <-chan struct{} {
	if h.once.Do(func() { h.refusal = h.last() }); h.refusal == nil {
		return h.Context.Done()
	}
	done := make(chan struct{})
	close(done)
	return done
}

func (h *startHook) Err() error {
	if h.refusal != nil {
		return h.refusal
	}
	return h.Context.Err()
}

// Prompt runs a secret's command in this process's job, where it can ask for a passphrase.
func Prompt(cmd *exec.Cmd, c source.Command) error {
	cmd.Stdout, cmd.Stderr = c.Stdout, c.Stderr
	if osfile.IsTerminal(os.Stderr) {
		cmd.Stdin, cmd.Stderr = os.Stderr, os.Stderr // pass tells gpg's agent the terminal that is its input
	}
	cmd.Cancel = func() error { return supervise.TerminateTree(cmd.Process) }
	cmd.WaitDelay = time.Second // a daemon may hold its output open
	restore := supervise.SaveTerminal()
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		restore()
		return err
	}
	return nil
}
