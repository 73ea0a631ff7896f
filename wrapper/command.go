package wrapper

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

var strict = &Wrapper{manifest: new(manifest.Manifest), profile: &manifest.Profile{Profile: policy.Profile{Name: "strict"}}}

// Command is [Wrapper.Command] under the strict profile: the child gets the caller's PATH and LC_ALL=C.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	return strict.Command(ctx, name, args...)
}

// Command is exec.CommandContext with the profile applied. A failure is in the Cmd's Err, and
// comes back from its Run. Cancelling ctx kills the child alone; [Wrapper.Run] ends its whole tree.
func (w *Wrapper) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	// An empty name spares the search of the parent's PATH.
	cmd := exec.CommandContext(ctx, "", args...)
	cmd.Path, cmd.Args[0], cmd.Err = name, name, nil
	_ = w.Apply(cmd) // it is in cmd.Err
	return cmd
}

// Apply puts a Cmd under the profile: it redoes the lookup on the child's PATH and replaces Env.
// Set Dir and ExtraFiles first, since it pads ExtraFiles to close what this process inherited.
//
// It fails if the profile demands what a bare Cmd cannot carry, such as a time-out. A shield that
// is only "auto" stays down. After a failure the Cmd cannot be started.
func (w *Wrapper) Apply(cmd *exec.Cmd) error {
	if cmd == nil || cmd.Process != nil {
		return fault.New("call Apply between exec.Command and Start", "the Cmd is nil or has already started")
	}
	if isLookupError(cmd.Err) {
		cmd.Err = nil
	}
	if cmd.Err == nil {
		cmd.Err = w.apply(cmd)
	}
	if cmd.Err != nil {
		cmd.Env = []string{} // in case the caller clears Err: nil would inherit everything
	}
	return cmd.Err
}

func isLookupError(err error) bool {
	if err == nil {
		return false
	}
	var lookup *exec.Error
	return errors.As(err, &lookup)
}

func (w *Wrapper) apply(cmd *exec.Cmd) error {
	if key := w.beyondCmd(); key != "" {
		return needsRun(w.profile.Name, key)
	}
	if len(cmd.Args) == 0 {
		cmd.Args = []string{cmd.Path}
	}
	p, err := w.plan(&Request{Argv: cmd.Args, Dir: cmd.Dir}, setting{program: requestedName(cmd), bareCmd: true})
	if err != nil {
		return err
	}
	if len(p.KeepFD) > 0 {
		return needsRun(w.profile.Name, "socket activation")
	}
	w.announce(p)
	cmd.Path, cmd.Env, cmd.Dir = p.Path, p.Env, p.Dir
	supervise.CloseLeaks(cmd)
	return nil
}

func needsRun(profile, demand string) error {
	return fault.New("use Wrapper.Run", "profile %s asks for %s, which an exec.Cmd cannot carry", profile, demand)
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

// beyondCmd names a key of the profile that takes more than an exec.Cmd, or returns "".
func (w *Wrapper) beyondCmd() string {
	switch p := w.profile; {
	case p.KillAfter > 0:
		return "kill_after"
	case p.StdinFile != "":
		return "stdin_file"
	case p.StdinCredential != "":
		return "stdin_credential"
	}
	if key := w.needsParent(); key != "" {
		return key
	}
	return w.needsOwnRunner()
}

// needsParent names a key of the profile for which hermex has to stay, or returns "".
func (w *Wrapper) needsParent() string {
	switch p := w.profile; {
	case p.Timeout > 0:
		return "timeout"
	case p.Inhibit != "":
		return "inhibit"
	case p.Home != "":
		return "home"
	case p.Runner == "systemd":
		return "runner"
	}
	return ""
}

// needsOwnRunner names a key of the profile that only hermex's own way to start a child can honour, or returns "".
func (w *Wrapper) needsOwnRunner() string {
	switch p := w.profile; {
	case p.Shield == "required":
		return "shield"
	case p.Runner == "systemd":
		return "runner"
	case len(p.KeepFD) > 0:
		return "keep_fd"
	case len(p.IgnoreSignal) > 0:
		return "ignore_signal"
	}
	return ""
}
