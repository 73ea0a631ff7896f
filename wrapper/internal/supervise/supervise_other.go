//go:build !linux

package supervise

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// NoStage says why this program cannot have a keeper.
func NoStage() (string, error) { return "that takes Linux", nil }

// CheckFilter has no system call filter to fear.
func CheckFilter(bool) error { return nil }

// WipeEnviron has no /proc to clear.
func WipeEnviron() {}

// Surrender leaves signals to Go.
func Surrender() (undo func()) { return func() {} }

// Resize has no terminal to work on.
func Resize(*os.File, uint16, uint16) error { return errors.ErrUnsupported }

func openTerminal() (master, slave *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func startKeeper(context.Context, *Job, *streams) (tree, error) { return nil, errors.ErrUnsupported }

// A Deputy is this process in the place of a child. It holds the signals that arrive.
type Deputy struct{ arrived chan os.Signal }

// Catch starts to hold signals, for good: the process ends as its child does.
func Catch(func(name string) string) (*Deputy, error) {
	s := &Deputy{make(chan os.Signal, 128)}
	signal.Notify(s.arrived, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	return s, nil
}

func (s *Deputy) StopForwarding() { signal.Stop(s.arrived) }

func (s *Deputy) signals() <-chan os.Signal {
	if s == nil {
		return nil
	}
	return s.arrived
}

// Die ends this process with a signal where Go lets it, and else with the status that a shell would report.
func Die(sig syscall.Signal) {
	self, err := os.FindProcess(os.Getpid())
	if err == nil && (sig == syscall.SIGHUP || sig == syscall.SIGINT || sig == syscall.SIGTERM || sig == syscall.SIGKILL) {
		signal.Reset(sig)
		if self.Signal(sig) == nil {
			time.Sleep(time.Second)
		}
	}
	os.Exit(128 + int(sig))
}

// TerminateTree reaches the child alone.
func TerminateTree(child *os.Process) error { return child.Kill() }

// SaveTerminal leaves the terminal to the shell.
func SaveTerminal() (restore func()) { return func() {} }

func isStop(syscall.Signal) bool { return false }
