package wrapper

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// This file makes what systemd gave this process work for a forked child.

// checkService is the plan's part.
func (p *plan) checkService() error {
	switch {
	case !p.here():
		return nil
	case p.way == way.Group && p.needsPlumbing(p.Env):
		return p.cannotHonour("the variables of a systemd service")
	case p.profile.Inhibit != "":
		if err := manager.CheckInhibit(p.profile.Inhibit); err != nil {
			return err
		}
	}
	if p.profile.Runner == "systemd" {
		return manager.CheckScope(p.profile.Limit)
	}
	return nil
}

func (p *plan) needsPlumbing(env []string) bool {
	return slices.ContainsFunc(env, namesThisProcess) || p.notifySocket(env) != ""
}

// namesThisProcess reports whether an entry holds a pid that stays true across exec, but not across fork.
func namesThisProcess(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID" || name == "SYSTEMD_EXEC_PID") && value == strconv.Itoa(os.Getpid())
}

// notifySocket is this process's own, if the child is to have it.
func (p *plan) notifySocket(env []string) string {
	address := getenv(env, "NOTIFY_SOCKET")
	if (strings.HasPrefix(address, "/") || strings.HasPrefix(address, "@")) && address == getenv(p.environ, "NOTIFY_SOCKET") {
		return address
	}
	return ""
}

// plumb prepares a job that has a keeper. What it returns is closed when the job has ended, and may be nil.
func (p *plan) plumb(ctx context.Context, job *supervise.Job) (relay io.Closer, err error) {
	if p.profile.Runner == "systemd" {
		job.Move = func(pid int) error {
			return manager.StartScope(ctx, pid, "hermex: "+filepath.Base(job.Path), p.profile.Limit)
		}
	}
	if job.Move == nil && !p.needsPlumbing(job.Env) {
		return nil, nil
	}
	var address string
	if target := p.notifySocket(job.Env); target != "" {
		var forked atomic.Pointer[supervise.Child]
		job.Forked = forked.Store
		accept := func(sender int) bool { c := forked.Load(); return c != nil && c.InTree(sender) }
		if address, relay, err = manager.Relay(target, accept); err != nil {
			return nil, err
		}
	}
	var env []string
	for _, entry := range job.Env {
		switch name, _, _ := strings.Cut(entry, "="); {
		case name == "LISTEN_PIDFDID":
			continue // it names this process too, and is only checked if it is there
		case name == "NOTIFY_SOCKET" && address != "":
			entry = name + "=" + address
		case namesThisProcess(entry):
			entry, job.OwnPID = name+"="+child.PID, append(slices.Clip(job.OwnPID), name)
		}
		env = append(env, entry)
	}
	job.Env = env
	return relay, nil
}
