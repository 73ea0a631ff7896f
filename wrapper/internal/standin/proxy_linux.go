package standin

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A Proxy is a running hermex-proxy. It ends when its socket does, and so with this process at the latest.
type Proxy struct {
	Address  string // with the launch's password
	Warnings []Problem

	cmd      *exec.Cmd
	socket   *os.File
	folder   string
	stopping atomic.Bool
	gone     chan struct{}
}

// Start returns once the proxy listens. Until Stop returns, another goroutine calls log for each
// event that the order asks for, and lost if the proxy ends by itself.
func Start(ctx context.Context, program string, order Order, log func(Event), lost func()) (*Proxy, error) {
	p := &Proxy{folder: order.Folder, gone: make(chan struct{})}
	if err := p.spawn(program); err != nil {
		return nil, fault.New("check that file, and the limits on processes and descriptors", "cannot start %s: %v", program, fault.Cause(err))
	}
	interrupt := context.AfterFunc(ctx, func() { _ = p.cmd.Process.Kill() })
	messages := json.NewDecoder(p.socket)
	var answer Ready
	order.Protocol = Protocol
	err := json.NewEncoder(p.socket).Encode(order)
	if err == nil {
		err = messages.Decode(&answer)
	}
	if interrupted := !interrupt(); interrupted || err != nil || answer.Address == "" {
		close(p.gone)
		switch _ = p.Stop(); {
		case interrupted:
			return nil, ctx.Err()
		case answer.Refusal != nil:
			return nil, fault.New(answer.Refusal.Hint, "%s", answer.Refusal.Message)
		}
		return nil, fault.New("install it from the same release as hermex, and see that no system call filter ends it", "%s did not answer (%v)", program, p.cmd.ProcessState)
	}
	p.Address, p.Warnings = answer.Address, answer.Warnings
	go func() {
		defer close(p.gone)
		for e := (Event{}); messages.Decode(&e) == nil; e = (Event{}) {
			log(e)
		}
		if !p.stopping.Load() {
			lost()
		}
	}()
	return p, nil
}

func (p *Proxy) spawn(program string) error {
	ours, _, fd, err := osfile.SocketPair()
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(fd), "proxy")
	defer theirs.Close()
	p.socket = ours
	// In a session of its own it gets no signal that is meant for the child's job.
	//hermex:allow the proxy gets no variable, and all that it needs through the socket
	p.cmd = &exec.Cmd{Path: program, Args: []string{Program}, Env: []string{}, Stdin: theirs, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	osfile.CloseLeaks(p.cmd)
	if err = p.cmd.Start(); err != nil {
		p.socket.Close()
	}
	return err
}

// Stop ends the proxy, after the last of its log.
func (p *Proxy) Stop() error {
	p.stopping.Store(true)
	osfile.CloseWrite(p.socket)
	const patience = 2 * time.Second // it may have been stopped
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	failure := p.cmd.Wait()
	<-p.gone
	if err := p.socket.Close(); failure == nil {
		return err
	}
	// It has had no chance to do this itself.
	if err := os.RemoveAll(p.folder); err != nil {
		return fault.New("remove it by hand", "cannot remove the proxy's certificates in %s: %v", p.folder, fault.Cause(err))
	}
	return nil
}
