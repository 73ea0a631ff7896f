package wrapper

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

var strict = &Wrapper{manifest: new(manifest.Manifest), profile: &manifest.Profile{Profile: policy.Profile{Name: "strict"}}}

// Command is [Wrapper.Command] under the strict profile: the child gets the caller's PATH and LC_ALL=C.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return strict.Command(ctx, name, args...)
}

// Command is exec.CommandContext with the profile applied. Dir and ExtraFiles can be set
// afterwards, as usual. A failure comes back from the Cmd's Start or Run.
//
// The Cmd has no shield, and cancelling ctx kills the child alone. [Wrapper.Start] does both.
func (w *Wrapper) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if ctx == nil {
		panic("nil Context")
	}
	hook := &startHook{Context: ctx}
	// An empty name spares the search of the parent's PATH.
	//hermex:allow this is the helper
	cmd := exec.CommandContext(hook, "", args...)
	cmd.Path, cmd.Args[0], cmd.Err = name, name, nil
	hook.cmd = cmd
	hook.plan, _ = w.planCmd(ctx, cmd, true) // the error is in cmd.Err
	return cmd
}

// Apply puts a Cmd under the profile: it redoes the lookup on the child's PATH and replaces Env.
// Set Dir and ExtraFiles first, since it pads ExtraFiles to close what this process inherited.
//
// It fails if the profile demands what a bare Cmd cannot carry, such as a time-out. A shield that
// is only "auto" stays down. After a failure the Cmd cannot be started.
func (w *Wrapper) Apply(cmd *exec.Cmd) error {
	if cmd == nil || cmd.Process != nil {
		return fault.Public(fault.New("call Apply between exec.Command and Start", "the Cmd is nil or has already started"))
	}
	var lookupError *exec.Error
	if errors.As(cmd.Err, &lookupError) {
		cmd.Err = nil
	}
	p, err := w.planCmd(context.Background(), cmd, false)
	if err == nil {
		p.announce()
		supervise.CloseLeaks(cmd)
	}
	return err
}

// planCmd writes a plan into cmd, or its refusal into cmd.Err.
func (w *Wrapper) planCmd(ctx context.Context, cmd *exec.Cmd, openDir bool) (p *plan, err error) {
	if len(cmd.Args) == 0 {
		cmd.Args = []string{cmd.Path}
	}
	if err = cmd.Err; err == nil {
		p, err = w.plan(order{req: Request{Argv: cmd.Args, Dir: cmd.Dir}, purpose: toApply, program: requestedName(cmd), openDir: openDir})
	}
	if err == nil {
		_, err = p.acquire(ctx) // what a Cmd can carry needs no release
	}
	if err == nil {
		cmd.Path, cmd.Env, cmd.Dir = p.Path, slices.Clone(p.Env), p.Dir
		if len(p.Args) != len(cmd.Args) { // A batch file has gone to cmd.exe.
			cmd.Args = p.Args
		}
		if w.fake != nil {
			err = w.fake.Divert(cmd)
		}
	}
	if err != nil {
		cmd.Err, cmd.Env = fault.Public(err), []string{} // in case the caller clears Err: nil would inherit everything
		return nil, cmd.Err
	}
	return p, nil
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

// A startHook finishes a Cmd when it starts, after the caller has set what it wants. Start asks
// its context whether it is done before it reads Env, Dir and ExtraFiles, and that is the only call it makes to other code.
type startHook struct {
	context.Context
	cmd  *exec.Cmd
	plan *plan // nil if it was refused

	once    sync.Once
	refusal error
}

func (h *startHook) Done() <-chan struct{} {
	if h.once.Do(h.finish); h.refusal == nil {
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

func (h *startHook) finish() {
	if p := h.plan; p != nil && h.Context.Err() == nil {
		if h.refusal = fault.Public(p.followDir(h.cmd)); h.refusal != nil {
			return
		}
		p.announce()
	}
	supervise.CloseLeaks(h.cmd)
}

// followDir plans again what depends on the working directory: a relative program, and variables such as PWD.
func (p *plan) followDir(cmd *exec.Cmd) error {
	relative := lookup.IsPath(p.program) && !filepath.IsAbs(p.program)
	if cmd.Path != p.Path || cmd.Dir == p.Dir && !relative {
		return nil
	}
	o := p.order
	o.req.Dir, o.openDir = cmd.Dir, !relative
	again, err := p.plan(o)
	switch {
	case err != nil:
		return err
	case relative && len(p.profile.Commands) > 0 && again.Path != p.Path:
		return p.notListed(p.program)
	case len(again.Args) != len(p.Args): // Only cmd.exe adds arguments, and Start has already chosen its file.
		return fault.New("write its extension too, or give its full path", "%s turns out to be a batch file", fault.Name(p.program))
	}
	for _, name := range p.namesOfDir() {
		if i := slices.Index(cmd.Env, name+"="+getenv(p.Env, name)); i >= 0 { // unless the caller has changed it
			cmd.Env[i] = name + "=" + getenv(again.Env, name)
		}
	}
	return nil
}

// namesOfDir lists the variables that can hold the working directory.
func (p *plan) namesOfDir() []string {
	if p.profile.Context == nil {
		return []string{"PWD"}
	}
	return []string{"PWD", p.profile.Context.Prefix + "_AGENT_WORKSPACE"}
}
