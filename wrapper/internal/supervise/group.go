package supervise

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A group is a tree without a keeper: as much of it as the system's own kind of group holds.
type group struct {
	*holder
	news         chan event
	done, killed chan struct{}
	term, end    sync.Once
}

func startGroup(_ context.Context, job *Job, s *streams) (tree, error) {
	//hermex:allow the job is what the helper decided
	cmd := &exec.Cmd{Path: job.Path, Args: job.Args, Env: job.Env, Dir: job.Dir}
	s.attach(cmd)
	CloseLeaks(cmd)
	h, err := startHeld(cmd, job)
	if err != nil {
		return nil, &child.Failure{Step: child.Exec, Err: fault.Cause(err)}
	}
	g := &group{holder: h, news: make(chan event, 1), done: make(chan struct{}), killed: make(chan struct{})}
	if job.Started != nil {
		job.Started(&Child{Pid: cmd.Process.Pid, Signal: func(signal syscall.Signal) error { return cmd.Process.Signal(signal) }})
	}
	go g.await(cmd)
	if signals := job.StandIn.signals(); signals != nil {
		go g.forward(signals)
	}
	return g, nil
}

func (g *group) await(cmd *exec.Cmd) {
	defer close(g.news)
	if _ = cmd.Wait(); cmd.ProcessState == nil {
		return
	}
	exit := exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	g.news <- event{exit: &exit, leftovers: !g.empty()}
	for pause := shortestLook; !g.empty(); pause = min(2*pause, longestLook) {
		select {
		case <-time.After(pause):
		case <-g.killed: // what still counts may be a zombie that nobody reaps
			return
		case <-g.done:
			return
		}
	}
}

// forward takes INT and QUIT to come from the terminal, which sends them to the child too.
func (g *group) forward(signals <-chan os.Signal) {
	for {
		select {
		case signal := <-signals:
			if signal != syscall.SIGINT && signal != syscall.SIGQUIT {
				g.signal(signal.(syscall.Signal))
			}
		case <-g.done:
			return
		}
	}
}

func (g *group) events() <-chan event { return g.news }

func (g *group) terminate() { g.term.Do(func() { g.signal(syscall.SIGTERM) }) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	g.end.Do(func() { close(g.killed) })
}

func (g *group) close() {
	close(g.done)
	g.holder.close()
}

// attach leaves a nil file out, since os/exec would not take it for the null device.
func (s *streams) attach(cmd *exec.Cmd) {
	if s.files[0] != nil {
		cmd.Stdin = s.files[0]
	}
	if s.files[1] != nil {
		cmd.Stdout = s.files[1]
	}
	if s.files[2] != nil {
		cmd.Stderr = s.files[2]
	}
}

// CloseLeaks keeps this process's inheritable descriptors from cmd's child, without changing
// them here: a nil entry in ExtraFiles closes that number.
func CloseLeaks(cmd *exec.Cmd) {
	if missing := slices.Max(append(descriptors.ToClose(), 2)) - 2 - len(cmd.ExtraFiles); missing > 0 {
		cmd.ExtraFiles = slices.Concat(cmd.ExtraFiles, make([]*os.File, missing))
	}
}
