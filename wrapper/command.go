package wrapper

import (
	"cmp"
	"context"
	"errors"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Command is [Wrapper.Command] under the strict profile: the child gets the caller's PATH and LC_ALL=C.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	strict := &profile.Profile{Profile: policy.Profile{Name: "strict"}}
	return wrap(source.Set{Manifest: new(profile.Manifest), Profile: strict}, Options{}).Command(ctx, name, args...)
}

// Command is exec.CommandContext with the profile applied. Dir and ExtraFiles can be set
// afterwards, as usual. A failure comes back from the Cmd's Start or Run.
//
// The Cmd has no shield, and cancelling ctx kills the child alone. [Wrapper.Start] does both.
func (w *Wrapper) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	if ctx == nil {
		panic("nil Context")
	}
	var last func() error
	// An empty name spares the search of the parent's PATH.
	//hermex:allow this is the helper
	cmd := exec.CommandContext(launch.BeforeStart(ctx, func() error { return last() }), "", args...)
	cmd.Path, cmd.Args[0], cmd.Err = name, name, nil
	checked, ready, err := w.fill(ctx, cmd, true)
	last = func() error {
		if err != nil { // the caller has cleared it in the Cmd
			osfile.CloseLeaks(cmd)
			return nil
		}
		err := cmp.Or(ctx.Err(), launch.FollowDir(cmd, ready, func(dir string, late bool) (*plan.Plan, error) {
			moved, err := checked.In(dir, late)
			if err != nil {
				return nil, err
			}
			return plan.Make(moved, ready.Values, hold.Held{})
		}))
		if err == nil {
			launch.Finish(cmd, ready)
		}
		return fault.Public(err)
	}
	return cmd
}

// Apply puts a Cmd under the profile: it redoes the lookup on the child's PATH and replaces Env.
// Set Dir and ExtraFiles first, since it pads ExtraFiles to close what this process inherited.
// Secrets and env files are fetched now, and are then in Env.
//
// Finding those descriptors takes a system call for each open one. Once over 1,024 are open, it remembers
// the inheritable ones, and from then on marks all others close-on-exec in this process. Go opens every
// file that way, so that affects only one that C code or a raw system call opens later.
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
	_, ready, err := w.fill(context.Background(), cmd, false)
	if err == nil {
		launch.Finish(cmd, ready)
	}
	return err
}

// fill writes a plan into cmd, or its refusal into cmd.Err.
func (w *Wrapper) fill(ctx context.Context, cmd *exec.Cmd, lateDir bool) (checked plan.Checked, ready launch.Ready, err error) {
	if err = cmd.Err; err == nil {
		checked, ready, err = prepare(ctx, launch.ForCmd(w.setup(Request{}), cmd, lateDir))
	}
	if err == nil {
		err = cmp.Or(launch.Fill(cmd, ready), ready.Release()) // all that a Cmd can carry is in it now
	}
	if err != nil {
		cmd.Err, cmd.Env = fault.Public(err), []string{} // in case the caller clears Err: nil would inherit everything
	}
	return checked, ready, cmd.Err
}
