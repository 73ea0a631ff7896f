package standin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A Proxy is a running hermex-proxy. It ends when its socket does, and so with this process at the latest.
type Proxy struct {
	cmd      *exec.Cmd
	socket   *os.File
	orders   *json.Encoder
	folder   string
	patience time.Duration // for its end
	stopping atomic.Bool
	wait     func() error

	answered, gone chan struct{}
	answer         Ready // these two are read after answered
	namespace      int
}

// Start returns once the proxy has its order. Until Stop returns, another goroutine calls log for each
// event, and lost if the proxy ends by itself after it has served.
func Start(program string, order Order, log func(Event), lost func()) (*Proxy, error) {
	p := &Proxy{folder: order.Folder, patience: 2 * time.Second, answered: make(chan struct{}), gone: make(chan struct{})}
	if order.Protocol = Protocol; order.Network != nil {
		order.Protocol, p.patience = NetworkProtocol, 10*time.Minute // it passes on what the child has sent, as long as that moves
	}
	withUser := order.Network != nil && !shield.MayMakeNetwork()
	switch err := p.spawn(program, withUser); {
	case withUser && (errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.ENOSPC)):
		return nil, diagnose.NoNamespace(true, true, fault.Cause(err))
	case err != nil:
		return nil, fault.New("check that file, and the limits on processes and descriptors", "cannot start %s: %v", program, fault.Cause(err))
	}
	go p.listen(log, lost)
	p.Send(order)
	return p, nil
}

func (p *Proxy) spawn(program string, withUser bool) error {
	ours, _, fd, err := osfile.SocketPair()
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(fd), "proxy")
	defer theirs.Close()
	p.socket, p.orders = ours, json.NewEncoder(ours)
	// In a session of its own it gets no signal that is meant for the child's job.
	attr := &syscall.SysProcAttr{Setsid: true}
	if withUser { // as root there, it keeps its capabilities at the exec
		attr.Unshareflags = syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	//hermex:allow the proxy gets no variable, and all that it needs through the socket
	p.cmd = &exec.Cmd{Path: program, Args: []string{Program}, Env: []string{}, Stdin: theirs, SysProcAttr: attr}
	p.wait = sync.OnceValue(p.cmd.Wait)
	osfile.CloseLeaks(p.cmd)
	if err = p.cmd.Start(); err != nil {
		p.socket.Close()
	}
	return err
}

// Send gives a further order to a proxy with a network. It is not for concurrent use.
func (p *Proxy) Send(order Order) {
	_ = p.orders.Encode(order) // a proxy that is gone shows on reading
}

func (p *Proxy) listen(log func(Event), lost func()) {
	defer close(p.gone)
	first, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	if raw, err := p.socket.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool { // a failure leaves a byte that is no JSON
			_, n, _, _, err := unix.Recvmsg(int(fd), first, rights, unix.MSG_CMSG_CLOEXEC)
			if messages, _ := unix.ParseSocketControlMessage(rights[:n]); len(messages) == 1 {
				if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
					p.namespace = fds[0]
				}
			}
			return err != unix.EAGAIN && err != unix.EINTR
		})
	}
	messages := json.NewDecoder(io.MultiReader(bytes.NewReader(first), p.socket))
	_ = messages.Decode(&p.answer) // Await finds it empty
	if close(p.answered); !p.serves() {
		return
	}
	for e := (Event{}); messages.Decode(&e) == nil; e = (Event{}) {
		log(e)
	}
	if !p.stopping.Load() {
		lost()
	}
}

func (p *Proxy) serves() bool {
	return p.answer.Refusal == nil && (p.answer.Address != "" || p.namespace != 0)
}

// Await returns once the proxy serves. namespace is a descriptor of its network's, which lasts until Stop.
func (p *Proxy) Await(ctx context.Context) (answer Ready, namespace int, err error) {
	select {
	case <-ctx.Done():
		return answer, 0, ctx.Err()
	case <-p.answered:
	}
	switch refusal := p.answer.Refusal; {
	case refusal != nil:
		err = fault.New(refusal.Hint, "%s", refusal.Message)
	case !p.serves():
		_, _ = p.cmd.Process.Kill(), p.wait()
		err = fault.New("install it from the same release as hermex, and see that no system call filter ends it", "%s did not answer (%v)", Program, p.cmd.ProcessState)
	}
	return p.answer, p.namespace, err
}

// Gone is closed when the proxy sends no more.
func (p *Proxy) Gone() <-chan struct{} { return p.gone }

// Stop ends the proxy, after the last of its log.
func (p *Proxy) Stop() error {
	p.stopping.Store(true)
	osfile.CloseWrite(p.socket)
	select {
	case <-p.answered:
		_ = p.cmd.Process.Signal(syscall.SIGCONT) // it may have been stopped
	default:
		p.patience = 0
	}
	defer time.AfterFunc(p.patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	failure := p.wait()
	if <-p.gone; p.namespace != 0 {
		unix.Close(p.namespace)
	}
	if err := p.socket.Close(); failure == nil || p.folder == "" {
		return err
	}
	// It has had no chance to do this itself.
	if err := os.RemoveAll(p.folder); err != nil {
		return fault.New("remove it by hand", "cannot remove the proxy's certificates in %s: %v", p.folder, fault.Cause(err))
	}
	return nil
}
