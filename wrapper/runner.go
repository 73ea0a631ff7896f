package wrapper

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// A Runner executes a launch that the policy has passed.
type Runner interface {
	// Run returns when the child's tree is gone and its output is written. The Exit is nil if
	// nothing started. If ctx ends first, Run ends the tree, and returns the Exit with ctx.Err().
	Run(ctx context.Context, launch *Launch) (*Exit, error)
}

// A Launch is what a [Runner] gets. A Runner may change it and pass it on to [Local].
type Launch struct {
	Path           string   // the file to execute
	Args           []string // with argv[0]
	Env            []string // the child's whole environment
	Dir            string   // empty for the caller's
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	KillAfter      time.Duration // from TERM to KILL

	wrapper *Wrapper
	plan    *plan
	signals *supervise.Signals
}

// An Exit is how a child ended.
type Exit struct {
	ExitCode int            // -1 if a signal killed it
	Signal   syscall.Signal // 0 if it exited
	Shielded bool           // it ran behind the shield
}

// SignalName is a name such as SIGTERM, or "" if the child exited.
func (e Exit) SignalName() string {
	if e.Signal == 0 {
		return ""
	}
	return signals.Name(e.Signal)
}

// Local is the default [Runner]. It runs the child on this machine, in a systemd scope if the profile says so.
type Local struct{}

// Run implements [Runner], for a Launch that came from [Wrapper.Run].
func (Local) Run(ctx context.Context, l *Launch) (*Exit, error) {
	if l == nil || l.plan == nil {
		return nil, fault.New("pass on the Launch that your Runner was given, or a copy", "this Launch did not come from Wrapper.Run")
	}
	job := &supervise.Job{
		Spec: l.plan.Spec, Stdin: l.Stdin, Stdout: l.Stdout, Stderr: l.Stderr,
		KillAfter: l.KillAfter, Signals: l.signals, OwnCgroup: l.wrapper.profile.Runner == "systemd",
	}
	job.Path, job.Args, job.Env, job.Dir = l.Path, l.Args, append([]string{}, l.Env...), l.Dir
	if strings.Contains(strings.Join(slices.Concat(job.Args, job.Env, []string{job.Path, job.Dir}), ""), "\x00") {
		return nil, fault.New("pass binary data on standard input", "the Launch holds a NUL character")
	}
	service := service{wrapper: l.wrapper, job: job}
	defer service.close()
	if service.needed() {
		job.Prepare = func(pid int, inTree func(int) bool) error { return service.prepare(ctx, pid, inTree) }
	}

	ended, err := supervise.Run(ctx, job)
	if ended == nil {
		return nil, startError(&job.Spec, err)
	}
	if err == nil && ended.Interrupted {
		err = ctx.Err()
	}
	return &Exit{ExitCode: ended.Code, Signal: ended.Signal, Shielded: job.Shield > 0}, err
}

// A service makes what systemd gave this process work for a forked child.
type service struct {
	wrapper *Wrapper
	job     *supervise.Job
	relay   io.Closer
}

// namesThisProcess reports whether an entry holds a pid that stays true across exec, but not across fork.
func namesThisProcess(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return (name == "LISTEN_PID" || name == "WATCHDOG_PID" || name == "SYSTEMD_EXEC_PID") && value == strconv.Itoa(os.Getpid())
}

// notifySocket is this process's own, if the child is to have it.
func (s *service) notifySocket() string {
	address := getenv(s.job.Env, "NOTIFY_SOCKET")
	if (strings.HasPrefix(address, "/") || strings.HasPrefix(address, "@")) && address == getenv(s.wrapper.callerEnviron(), "NOTIFY_SOCKET") {
		return address
	}
	return ""
}

func (s *service) needed() bool {
	return s.job.OwnCgroup || slices.ContainsFunc(s.job.Env, namesThisProcess) || s.notifySocket() != ""
}

func (s *service) prepare(ctx context.Context, pid int, inTree func(int) bool) (err error) {
	var relay string
	if target := s.notifySocket(); target != "" {
		accept := func(sender int) bool { return sender == pid || inTree(sender) }
		if relay, s.relay, err = systemd.Relay(target, accept); err != nil {
			return err
		}
	}
	env := s.job.Env[:0]
	for _, entry := range s.job.Env {
		switch name, _, _ := strings.Cut(entry, "="); {
		case name == "LISTEN_PIDFDID":
			continue // it names this process too, and is only checked if it is there
		case name == "NOTIFY_SOCKET" && relay != "":
			entry = name + "=" + relay
		case namesThisProcess(entry):
			entry = name + "=" + strconv.Itoa(pid)
		}
		env = append(env, entry)
	}
	s.job.Env = env
	if s.job.OwnCgroup {
		return systemd.StartScope(ctx, pid, "hermex: "+filepath.Base(s.job.Path), s.wrapper.profile.Limit)
	}
	return nil
}

func (s *service) close() {
	if s.relay != nil {
		s.relay.Close()
	}
}
