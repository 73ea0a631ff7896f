//go:build !linux

package wrapper

import (
	"context"
	"errors"
	"math"
	"runtime"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// canExec is false where a secret needs a parent to feed it, and on Windows, which has no exec.
func canExec(hasSecret bool) bool { return !hasSecret && runtime.GOOS != "windows" }

// memoryFileAllowed has no filter to fear. The two after it are never called.
func memoryFileAllowed() bool     { return true }
func memoryAsStdin(*Secret) error { return errors.ErrUnsupported }
func fileAsStdin(string) error    { return errors.ErrUnsupported }

func argumentSpace() int          { return math.MaxInt }
func holdsLock(int) bool          { return false }
func stderrIsJournal(string) bool { return false }

func (*plan) checkLoop() error { return nil }
func (*plan) leaveMark()       {}

// The keys for paths are refused here, so these have nothing to do.
func (*plan) chooseView() error                       { return nil }
func (*plan) checkView() error                        { return nil }
func (*plan) canEnterInPlace() bool                   { return true }
func (*plan) becomeByRelay() error                    { return errors.ErrUnsupported }
func viewError(_ *child.Spec, _ int, err error) error { return err }

// A secret with hosts is refused here too.
func (*plan) checkHidden(string) error                   { return nil }
func (*plan) closesCommand(manifest.Source) bool         { return true }
func (*plan) takeProxy(context.Context, *holdings) error { return nil }

func checkSecretFile(bool) error {
	return fault.New("give the secret as a variable on this system", `as = "file" is not available on %s`, runtime.GOOS)
}

func (*plan) publish(string, *holdings) (string, error) { return "", checkSecretFile(false) }
