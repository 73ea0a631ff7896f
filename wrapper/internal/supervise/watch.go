package supervise

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A tree is a child and its descendants, as far as they are in reach.
type tree interface {
	// events is closed when the tree is gone, or out of reach.
	events() <-chan event
	// members returns nil if they cannot be listed.
	members() []member
	// terminate sends TERM to each process that has not had it. It is called again and again.
	terminate()
	kill()
	// followStop stops this process by a signal, until the tree goes on or ctx ends.
	followStop(ctx context.Context, by syscall.Signal)
	// release leaves what still runs alone.
	release()
	close()
}

// A member is a live process of a tree.
type member struct {
	name   string
	daemon bool // it has left the child's session
}

// An event has one of its fields set.
type event struct {
	failure   error // the program never started
	exit      *Exit
	leftovers bool           // with exit: other processes of the tree still run
	unclaimed syscall.Signal // it came for the child, after its exit
}

const (
	// giveUpAfter is how long KILL may take. What outlasts it is stuck in the kernel, or another user's.
	giveUpAfter = 10 * time.Second

	shortestLook, longestLook = 2 * time.Millisecond, 100 * time.Millisecond
)

// Unnamed stands for leftovers that cannot be listed.
const Unnamed = "?"

type phase int

const (
	running     phase = iota
	waiting           // the child has exited, and what it left may finish
	terminating       // the tree has had TERM
	killing
)

// A watcher takes a tree through the phases.
type watcher struct {
	*Job
	tree        tree
	stdout      *drain
	phase       phase
	limit, look <-chan time.Time // the end of this phase, and the next look at the tree
	pause       time.Duration
	onlyDaemons bool // at the last look

	exit    Exit
	exited  bool
	failure error
}

func watch(ctx context.Context, job *Job, t tree, stdout *drain) (*Exit, error) {
	w := &watcher{Job: job, tree: t, stdout: stdout}
	for cancelled := ctx.Done(); ; {
		select {
		case e, open := <-t.events():
			if !open || w.take(ctx, e) {
				return w.result()
			}
		case <-cancelled:
			cancelled = nil
			w.exit.Interrupted = !w.exited || w.phase == waiting && w.Leftovers == "wait"
			w.terminate()
		case <-w.look:
			w.lookAgain()
		case <-w.limit:
			switch w.phase {
			case waiting:
				w.terminate()
			case terminating:
				w.enter(killing, giveUpAfter)
				t.kill()
			default:
				if !w.exited {
					w.exit.Code = -1
				}
				return &w.exit, fault.New("it is stuck in the kernel, or runs as another user; the keeper goes on trying",
					"a process of the child's tree has survived KILL")
			}
		}
	}
}

func (w *watcher) enter(p phase, limit time.Duration) {
	w.phase, w.pause = p, shortestLook
	w.limit, w.look = time.After(limit), time.After(w.pause)
}

// take reports whether the event ends the watch.
func (w *watcher) take(ctx context.Context, e event) (done bool) {
	switch {
	case e.failure != nil:
		w.failure = e.failure
	case e.exit != nil:
		w.exit.Code, w.exit.Signal, w.exited = e.exit.Code, e.exit.Signal, true
		switch {
		case !e.leftovers || w.phase != running:
		case w.Leftovers == "keep":
			w.tree.release()
			return true
		case w.Leftovers == "wait":
			w.phase = waiting
		default:
			w.enter(waiting, w.KillAfter)
		}
	case w.phase == waiting && isStop(e.unclaimed):
		if w.tree.followStop(ctx, e.unclaimed); w.Leftovers != "wait" {
			w.enter(waiting, w.KillAfter) // they could not use their time while they were stopped
		}
	case w.phase == waiting && slices.Contains([]syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}, e.unclaimed):
		if w.Leftovers == "wait" { // they are part of the work, which is now unfinished
			w.exit.Code, w.exit.Signal = -1, e.unclaimed
		}
		w.terminate()
	}
	return false
}

func (w *watcher) lookAgain() {
	w.pause = min(2*w.pause, longestLook)
	w.look = time.After(w.pause)
	switch w.phase {
	case waiting:
		// A daemon will not finish. It takes two looks, since one can miss a process that is changing parents.
		members, before := w.tree.members(), w.onlyDaemons
		w.onlyDaemons = len(members) > 0 && !slices.ContainsFunc(members, func(m member) bool { return !m.daemon })
		if w.onlyDaemons && before {
			w.terminate()
		}
	case terminating:
		w.tree.terminate() // what was forked while TERM went round may be an orphan now
	case killing:
		w.tree.kill()
	}
}

func (w *watcher) terminate() {
	if w.phase == waiting {
		members := w.tree.members()
		if members == nil {
			members = []member{{name: Unnamed}}
		}
		for _, m := range members {
			w.exit.Ended = append(w.exit.Ended, m.name)
		}
		slices.Sort(w.exit.Ended)
		w.exit.Ended, w.exit.Unfinished = slices.Compact(w.exit.Ended), w.stdout != nil && w.stdout.hasWriter()
	}
	if w.phase < terminating {
		w.enter(terminating, w.KillAfter)
		w.tree.terminate()
	}
}

func (w *watcher) result() (*Exit, error) {
	switch {
	case w.failure != nil:
		return nil, w.failure
	case !w.exited:
		w.exit.Code, w.exit.Signal = -1, syscall.SIGKILL
		return &w.exit, fault.New("the child died with it, but its descendants may still run; the shield keeps a child from doing this",
			"the process that supervises the child was killed")
	}
	return &w.exit, nil
}

func cannotSupervise(cause any) error {
	return fault.New("check the limits on processes and descriptors, and that this program may execute its own file",
		"cannot start the process that supervises the child: %v", cause)
}
