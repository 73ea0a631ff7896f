package supervise

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A link is the supervisor's side of a running keeper.
type link struct {
	job     *Job
	socket  *os.File
	mounter *mounter    // nil without a view
	stage   *os.Process // nil if the keeper was forked here
	child   Child
	keeper  int
	news    chan event
	done    chan struct{}

	exited, gone atomic.Bool
	released     bool
	termed       map[int]bool
	secondHangUp <-chan time.Time
	toldKill     bool
}

func startKeeper(ctx context.Context, job *Job, s *streams) (tree, error) {
	l := &link{job: job, news: make(chan event, 2), done: make(chan struct{})}
	launch := &keeper.Launch{Spec: job.Spec, Terminal: job.Terminal, Joins: job.Joins}
	var err error
	if l.mounter, err = openMounter(launch); err != nil {
		return nil, cannotSupervise(err)
	}
	theirs := launch.Mounter
	if job.Deputy != nil {
		err = l.fork(launch, s)
	} else {
		err = l.startStage(launch, s)
	}
	if theirs != 0 {
		unix.Close(theirs)
	}
	mounts := l.mounter != nil && job.Mounts != nil
	waits := job.Move != nil || job.Forked != nil || mounts
	if err == nil && !waits {
		l.send(keeper.Go, 0) // it need not wait for the child's pid to come back
	}
	if err == nil {
		err = l.meet()
	}
	if err != nil {
		l.abandon()
		return nil, cannotSupervise(err)
	}
	l.child.Signal, l.child.InTree, l.child.Terminal = l.signal, l.inTree, s.master
	if job.Forked != nil {
		job.Forked(&l.child)
	}
	if job.Move != nil {
		if err := job.Move(l.child.Pid); err != nil {
			l.abandon()
			return nil, err
		}
	}
	if mounts {
		l.mounter.keeper = l.keeper
		job.Mounts(l.mounter)
	}
	if waits {
		l.send(keeper.Go, 0)
	}
	go l.listen(ctx)
	return l, nil
}

func (l *link) fork(launch *keeper.Launch, s *streams) (err error) {
	deputy := l.job.Deputy
	l.socket, launch.Socket = deputy.ours, deputy.theirs
	defer unix.Close(deputy.theirs)
	for i, f := range s.files {
		launch.Streams[i] = int(f.Fd())
	}
	launch.Ignore = slices.Concat(launch.Ignore, deputy.ignored)
	own, _ := ownStat() // without /proc nothing shows the command line
	launch.Deputy = &keeper.Deputy{
		Manager: deputy.manager, InUnit: deputy.inUnit, OwnCgroup: l.job.Move != nil, CommandLine: own.arguments(),
	}
	l.keeper, err = keeper.Start(launch, 0)
	return err
}

// meet takes the keeper's first message.
func (l *link) meet() error {
	m, ok := l.receive()
	if l.stage != nil {
		_, _ = l.stage.Wait() // it has exited, or is about to
		l.stage, l.keeper = nil, int(m.Sender)
	}
	switch {
	case !ok:
		return io.ErrUnexpectedEOF
	case m.Kind == keeper.NoFork:
		return syscall.Errno(m.N)
	}
	l.child.Pid = int(m.N)
	return nil
}

// abandon ends a keeper whose child has not been let go.
func (l *link) abandon() {
	defer l.mounter.close()
	if l.socket != nil {
		l.gone.Store(true)
		l.close()
	}
}

func (l *link) listen(ctx context.Context) {
	defer close(l.news)
	for {
		m, ok := l.receive()
		var e event
		switch {
		case !ok || m.Kind == keeper.Gone:
			l.gone.Store(true)
			return
		case m.Kind == keeper.Running:
			l.job.Deputy.letGoOfPipes(l.job.KeepFD)
			if l.job.Started != nil {
				l.job.Started(&l.child)
			}
			continue
		case m.Kind == keeper.Stopped:
			l.followStop(ctx, syscall.Signal(m.N))
			continue
		case m.Kind == keeper.Failed:
			e.failure = &child.Failure{Step: child.Step(m.Code), Err: syscall.Errno(m.N)}
		case m.Kind == keeper.Exited:
			l.exited.Store(true)
			exit := exitOf(syscall.WaitStatus(m.N))
			e.exit, e.leftovers = &exit, m.Code != 0
		case m.Kind == keeper.Unclaimed:
			e.unclaimed = syscall.Signal(m.N)
		}
		select {
		case l.news <- e:
		case <-l.done:
			return
		}
	}
}

// followStop stops this process as the child was stopped, so that the shell notices. The keeper
// continues it when the child goes on or the time is up: a child must not escape its time-out this way.
func (l *link) followStop(ctx context.Context, by syscall.Signal) {
	longest := int64(math.MaxInt32)
	if deadline, ok := ctx.Deadline(); ok {
		longest = min(time.Until(deadline).Milliseconds()+1, longest)
	}
	if longest > 0 {
		l.send(keeper.Stopping, int(longest))
		giveBack := noteForeground(l.child.Pid)
		raise(by)
		giveBack()
		l.send(keeper.Resumed, 0)
	}
}

func (l *link) send(kind keeper.Kind, n int) {
	_, _ = l.socket.Write((&keeper.Message{Kind: kind, N: int32(n)}).Bytes()) // a keeper that is gone shows on reading
}

func (l *link) receive() (m keeper.Message, ok bool) {
	_, err := io.ReadFull(l.socket, m.Bytes())
	return m, err == nil
}

func (l *link) signal(signal syscall.Signal) error {
	if l.exited.Load() || l.gone.Load() {
		return os.ErrProcessDone
	}
	l.send(keeper.Signal, int(signal))
	return nil
}

func (l *link) inTree(pid int) bool {
	return pid == l.child.Pid || slices.ContainsFunc(descendants(l.keeper, nil), func(p process) bool { return p.pid == pid })
}

func (l *link) events() <-chan event { return l.news }

func (l *link) members() []member {
	processes := descendants(l.keeper, nil)
	if processes == nil {
		return nil
	}
	session, _ := unix.Getsid(l.keeper)
	members := []member{}
	for _, p := range processes {
		if !p.dead {
			members = append(members, member{p.name, p.session != session && p.session != l.child.Pid})
		}
	}
	return members
}

// terminate leaves alone what a process starts after its TERM, as long as that process lives: it is its clean-up.
func (l *link) terminate() {
	first := l.termed == nil
	if first {
		l.termed = map[int]bool{}
		_ = unix.Kill(l.keeper, unix.SIGCONT) // in case the child has stopped its parent
	}
	select {
	case <-l.secondHangUp:
		l.hangUpAgain()
	default:
	}
	processes := descendants(l.keeper, l.termed)
	if processes == nil && first {
		l.send(keeper.Terminate, 0)
	}
	for _, p := range processes {
		l.termed[p.pid] = true
		_ = unix.Kill(p.pid, unix.SIGTERM)
		if l.job.Terminal && p.ignoresTerm { // as an interactive shell does, which ends when its terminal hangs up
			_ = unix.Kill(p.pid, unix.SIGHUP)
			l.secondHangUp = time.After(longestLook)
		}
		_ = unix.Kill(p.pid, unix.SIGCONT) // a stopped process would never see the TERM
	}
}

// hangUpAgain is for bash, which can miss a HUP that comes while it sets up its prompt.
func (l *link) hangUpAgain() {
	for _, p := range descendants(l.keeper, nil) {
		if p.ignoresTerm && l.termed[p.pid] {
			_ = unix.Kill(p.pid, unix.SIGHUP)
		}
	}
}

func (l *link) kill() {
	for _, p := range descendants(l.keeper, nil) {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
	_ = unix.Kill(l.keeper, unix.SIGCONT)
	if !l.toldKill {
		l.toldKill = true
		l.send(keeper.Kill, 0)
	}
}

func (l *link) release() {
	l.released = true
	_ = unix.Kill(l.keeper, unix.SIGCONT)
	l.send(keeper.Release, 0)
}

// close lets go of the keeper. One that still runs takes that as the order to kill.
func (l *link) close() {
	close(l.done)
	l.mounter.close()
	osfile.CloseWrite(l.socket)
	reap := func() {
		for l.keeper != 0 {
			if _, err := unix.Wait4(l.keeper, nil, 0, nil); err != unix.EINTR {
				break
			}
		}
		if l.job.Deputy == nil { // a deputy's signal handler goes on using the number
			l.socket.Close()
		}
	}
	if l.gone.Load() || l.released {
		reap()
	} else {
		go reap()
	}
}
