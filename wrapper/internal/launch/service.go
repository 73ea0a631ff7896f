package launch

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// This file makes what systemd gave this process work for a forked child.

// vetForGroup refuses what only a keeper can do that for.
func vetForGroup(s Setup, env []string) error {
	if needsPlumbing(env, s.Environ) {
		return needsKeeper(s, "the variables of a systemd service")
	}
	return nil
}

func needsPlumbing(env, callers []string) bool {
	return slices.ContainsFunc(env, namesThisProcess) || notifySocket(env, callers) != ""
}

// namesThisProcess reports whether an entry holds a pid that stays true across exec, but not across fork.
func namesThisProcess(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID" || name == "SYSTEMD_EXEC_PID") && value == strconv.Itoa(os.Getpid())
}

// notifySocket is this process's own, if the child is to have it.
func notifySocket(env, callers []string) string {
	address := environ.Get(env, "NOTIFY_SOCKET")
	if (strings.HasPrefix(address, "/") || strings.HasPrefix(address, "@")) && address == environ.Get(callers, "NOTIFY_SOCKET") {
		return address
	}
	return ""
}

// plumb prepares a job that has a keeper. What it returns is closed when the job has ended, and may be nil.
func plumb(ctx context.Context, job *supervise.Job, p *plan.Plan, callers []string) (relay io.Closer, err error) {
	if settings := p.Settings(); settings.Scope {
		job.Move = func(pid int) error {
			return manager.StartScope(ctx, pid, "hermex: "+filepath.Base(job.Path), settings.Limit)
		}
	}
	if job.Move == nil && !needsPlumbing(job.Env, callers) {
		return nil, nil
	}
	var address string
	if target := notifySocket(job.Env, callers); target != "" {
		var forked atomic.Pointer[supervise.Child]
		job.Forked = forked.Store
		accept := func(sender int) bool { c := forked.Load(); return c != nil && c.InTree(sender) }
		if address, relay, err = manager.Relay(target, relayFiles(p, callers), accept); err != nil {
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

// relayFiles lists where the relay may listen. An abstract address comes last: OpenSSH pads its name and so misses it, and sealed and network close it.
func relayFiles(p *plan.Plan, callers []string) (files []string) {
	temporary, _ := environ.TempName(callers, "hermex-notify-") // a folder that is missing shows at the bind
	for _, folder := range []string{"/run", filepath.Dir(temporary), "/dev/shm"} {
		if file := filepath.Join(folder, filepath.Base(temporary)); filepath.IsAbs(file) && !p.Hides(file) {
			files = append(files, file)
		}
	}
	if spec := p.Spec(); spec.Sealed || spec.Network {
		return files
	}
	return append(files, "")
}

// warnOfSkipped tells a service's journal what a guard has taken out of a pattern, and under the
// profile service, which is to lose nothing, what no rule names. Nobody is there to run explain.
func warnOfSkipped(p *plan.Plan, s Setup) {
	var skipped, unnamed []string
	for _, d := range p.Decisions() {
		if d.Cause == policy.Guarded {
			skipped = append(skipped, d.Name)
		} else if d.Rule == policy.NoRule && s.Profile.Uses("service") {
			unnamed = append(unnamed, d.Name)
		}
	}
	warn := func(names []string, why string) {
		if len(names) > 0 && stderrIsJournal(environ.Get(s.Environ, "JOURNAL_STREAM")) {
			slices.Sort(names)
			printWarning(fault.New("", "profile %s drops %q, which %s; list the exact names in allow to pass them, or in deny to end this warning",
				p.Settings().Profile, strings.Join(names, " "), why))
		}
	}
	warn(skipped, "allow matches but a guard skips")
	warn(unnamed, "the unit does not declare")
}
