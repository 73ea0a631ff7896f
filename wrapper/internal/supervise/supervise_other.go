//go:build !linux

package supervise

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// NoKeeper says why this program cannot start a keeper.
func NoKeeper() string { return "more takes Linux" }

// Run runs the job until it ends, or until ctx does.
func Run(ctx context.Context, job *Job) (*Exit, error) { return runGroup(ctx, job) }

// WipeEnviron has no /proc to clear.
func WipeEnviron() error { return nil }

func forwarded() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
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
