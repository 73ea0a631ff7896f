package supervise

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/keeper"
)

// A link is the supervisor's side of a running keeper.
type link struct {
	cmd            *exec.Cmd
	control, stage *os.File
	stdin          *feeder
	stdout, stderr *drain

	theirs []*os.File // closed here once the keeper has them
}

func startKeeper(job *Job) (*link, error) {
	//hermex:allow the keeper is this same program, with an environment that is made here
	cmd := &exec.Cmd{Path: keeper.Self, Args: []string{keeper.Plain}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if job.Signals != nil {
		cmd.Args[0], cmd.SysProcAttr.Setsid = keeper.Witnessed, false
	}
	l := &link{cmd: cmd}
	err := l.connectStreams(job)
	if err == nil {
		err = l.connectDescriptors(job.KeepFD)
	}
	if err == nil {
		err = cmd.Start()
	}
	for _, f := range l.theirs {
		f.Close()
	}
	if err != nil {
		_ = l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) connectStreams(job *Job) (err error) {
	var f *os.File
	if f, l.stdin, err = feed(job.Stdin); f != nil {
		l.cmd.Stdin = l.hand(f, l.stdin != nil)
	}
	if err != nil {
		return err
	}
	if f, l.stdout, err = drainTo(job.Stdout); f != nil {
		l.cmd.Stdout = l.hand(f, l.stdout != nil)
	}
	if err != nil || sameWriter(job.Stdout, job.Stderr) {
		l.cmd.Stderr = l.cmd.Stdout
		return err
	}
	if f, l.stderr, err = drainTo(job.Stderr); f != nil {
		l.cmd.Stderr = l.hand(f, l.stderr != nil)
	}
	return err
}

func (l *link) hand(f *os.File, madeHere bool) *os.File {
	if madeHere {
		l.theirs = append(l.theirs, f)
	}
	return f
}

// connectDescriptors puts each kept descriptor at its own number, and the two sockets after them.
func (l *link) connectDescriptors(keep []int) error {
	var files []*os.File
	for _, fd := range keep {
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return err
		}
		files = append(files, make([]*os.File, fd-3-len(files))...)
		files = append(files, l.hand(os.NewFile(uintptr(duplicate), "kept"), true))
	}
	l.cmd.Env = []string{keeper.Variable + "=" + strconv.Itoa(3+len(files)), "GOMAXPROCS=2", "GOGC=400"}
	if path, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		l.cmd.Env = append(l.cmd.Env, "LD_LIBRARY_PATH="+path) // a dynamically linked host may not start without it
	}
	for _, ours := range []**os.File{&l.control, &l.stage} {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		_ = unix.SetNonblock(pair[0], true) // so that Go polls it, and Close ends a Read
		*ours = os.NewFile(uintptr(pair[0]), "keeper")
		files = append(files, l.hand(os.NewFile(uintptr(pair[1]), "keeper"), true))
	}
	l.cmd.ExtraFiles = files
	return nil
}

func (l *link) send(kind keeper.Kind, n int) {
	m := keeper.NewMessage(kind, n)
	_, _ = l.control.Write(m[:]) // a keeper that is gone shows on reading
}

func receive(socket *os.File) (m keeper.Message, ok bool) {
	_, err := io.ReadFull(socket, m[:])
	return m, err == nil
}

// close lets go of everything. A keeper that still runs takes that as the order to kill.
func (l *link) close() error {
	l.control.Close()
	l.stage.Close()
	return cmp.Or(l.stdin.stop(), l.stdout.stop(), l.stderr.stop())
}
