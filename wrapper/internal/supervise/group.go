package supervise

import (
	"context"
	"os"
	"sync"
	"syscall"
	"time"
)

// A group is a tree without a keeper: as much of it as the system's own kind of group holds.
type group struct {
	*holder
	news         chan event
	done, killed chan struct{}
	term, end    sync.Once
}

func startGroup(ctx context.Context, job *Job, s *streams) (tree, error) {
	h, err := startHeld(ctx, job, s)
	if err != nil {
		return nil, err
	}
	g := &group{holder: h, news: make(chan event, 1), done: make(chan struct{}), killed: make(chan struct{})}
	if job.Started != nil {
		job.Started(&Child{Pid: h.child.Pid, Signal: func(signal syscall.Signal) error { return h.child.Signal(signal) }})
	}
	go g.await(job.Deputy.signals())
	return g, nil
}

func (g *group) await(signals <-chan os.Signal) {
	defer close(g.news)
	state := g.awaitChild(signals)
	if state == nil {
		return
	}
	exit := g.exitOf(state.Sys().(syscall.WaitStatus))
	g.news <- event{exit: &exit, leftovers: !g.empty()}
	for pause := shortestLook; !g.empty(); pause = min(2*pause, longestLook) {
		select {
		case <-time.After(pause):
		case signal := <-signals:
			select {
			case g.news <- event{unclaimed: signal.(syscall.Signal)}:
			case <-g.done:
			}
		case <-g.killed: // what still counts may be a zombie that nobody reaps
			return
		case <-g.done:
			return
		}
	}
}

// awaitChild passes signals on until the child exits. It returns nil if it cannot wait for the child.
func (g *group) awaitChild(signals <-chan os.Signal) *os.ProcessState {
	exited := make(chan *os.ProcessState)
	go func() {
		state, _ := g.child.Wait()
		exited <- state
	}()
	for {
		select {
		case signal := <-signals:
			g.forward(signal.(syscall.Signal))
		case state := <-exited:
			return state
		}
	}
}

func (g *group) events() <-chan event { return g.news }

// followStop is never called: a group hears of no signal that came too late.
func (*group) followStop(context.Context, syscall.Signal) {}

func (g *group) terminate() { g.term.Do(func() { g.signal(syscall.SIGTERM) }) }

func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	g.end.Do(func() { close(g.killed) })
}

func (g *group) close() {
	close(g.done)
	g.holder.close()
}
