package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A Conn is a connection that a listener of the gateway has accepted. Unless it is joined or handed over, it ends with a reset.
type Conn struct {
	*net.TCPConn
	traffic *traffic
	sent    func() // nothing more of the child's is to be passed on
}

// Peek returns the first few bytes that the child sends, if any come in time. Zero waits for good.
func (c *Conn) Peek(patience time.Duration) (start []byte) {
	socket, err := c.SyscallConn()
	if err != nil {
		return nil
	}
	if patience > 0 {
		_ = c.SetReadDeadline(time.Now().Add(patience)) // it is open
		defer c.SetReadDeadline(time.Time{})            //nolint:errcheck
	}
	var seen [16]byte
	_ = socket.Read(func(fd uintptr) bool { // the end shows again at the next read
		n, _, err := unix.Recvfrom(int(fd), seen[:], unix.MSG_PEEK)
		start = seen[:max(n, 0)]
		return err != unix.EAGAIN
	})
	return start
}

// HandOver gives the connection to a server of this process, and returns when that has closed it.
func (c *Conn) HandOver(serve func(net.Conn)) {
	c.sent()
	closed := make(chan struct{})
	serve(&handed{c.TCPConn, sync.OnceFunc(func() { close(closed) })})
	<-closed
	_ = c.SetLinger(-1) // it is open
}

// handed leaves the closing to the gateway.
type handed struct {
	net.Conn
	done func()
}

func (h *handed) Close() error {
	h.done()
	return nil
}

// Join copies between the child and a server until both have ended, and then closes the server.
// vet reads the start of what the child sends, and returns that or refuses it.
func (c *Conn) Join(server net.Conn, name string, vet func() ([]byte, error)) {
	c.join(c.TCPConn, server, name, vet)
}

func (c *Conn) join(child, other net.Conn, name string, vet func() ([]byte, error)) {
	defer child.Close()
	defer other.Close()
	if tcp, ok := other.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // an upload that is cut off must not seem whole
	}
	// An answer to a socket that the child has closed would make its kernel drop what it has yet to send.
	defer context.AfterFunc(c.traffic.ending, func() { _ = child.SetWriteDeadline(time.Now()) })() // it may be closed
	received := make(chan struct{})
	go func() {
		err := flow(child, other, 0, func(int64) {})
		if close(received); errors.Is(err, errWriting) {
			_, _ = io.Copy(io.Discard, other) // until it is closed: a host may not read on before it has written
		}
	}()
	var start []byte
	var err error
	if vet != nil {
		start, err = vet()
	}
	if err != nil {
		reset(other)
		reset(child)
	} else if _, err = other.Write(start); err == nil {
		c.send(other, child, len(start), name)
	}
	c.sent()
	<-received
}

// send passes on what the child sends. Once that has ended, the kernel gives up on a host that takes nothing for a while.
func (c *Conn) send(other, child net.Conn, taken int, name string) {
	t := c.traffic
	giveUpAfter := func(d time.Duration) {
		if socket, ok := other.(syscall.Conn); ok { // drain has a limit for any other kind
			_ = osfile.Use(socket, func(fd uintptr) error { // it may be closed
				return unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(d.Milliseconds()))
			})
		}
	}
	stop := context.AfterFunc(t.ending, func() { giveUpAfter(stall) })
	err := flow(other, child, taken, func(more int64) { t.writes.Add(1); t.writing.Add(more) })
	if !stop() {
		giveUpAfter(0)
	}
	switch {
	case errors.Is(err, errCut):
		t.tell.notice("have it read all that the other end sends, and then close",
			"the child has broken off a connection to %s, so the last that it sent may be lost", name)
	case (errors.Is(err, errWriting) || err == nil && !t.awaitSent(other)) && t.ending.Err() != nil:
		t.warnOfLoss(name)
	}
}
