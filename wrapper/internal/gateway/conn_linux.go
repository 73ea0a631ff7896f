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
		err := flow(child, other, func(int64) {})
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
		c.send(other, child, name)
	}
	c.sent()
	<-received
}

// send passes on what the child sends. Once that has ended, the kernel gives up on a host that takes nothing for a while.
func (c *Conn) send(other, child net.Conn, name string) {
	t := c.traffic
	giveUpAfter := func(d time.Duration) {
		if socket, ok := other.(syscall.Conn); ok { // drain has a limit for any other kind
			_ = osfile.Use(socket, func(fd uintptr) error { // it may be closed
				return unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(d.Milliseconds()))
			})
		}
	}
	stop := context.AfterFunc(t.ending, func() { giveUpAfter(stall) })
	err := flow(other, child, func(more int64) { t.writes.Add(1); t.writing.Add(more) })
	if !stop() {
		giveUpAfter(0)
	}
	switch {
	case errors.Is(err, errCut):
		t.tell.notice("have it read the host's answers, and wait for the last",
			"the child has broken off a connection to %s, so the last that it sent is lost", name)
	case (errors.Is(err, errWriting) || err == nil && !t.awaitSent(other)) && t.ending.Err() != nil:
		t.warnOfLoss(name)
	}
}

// unsent returns how much the kernel has not sent, and whether that still waits to go.
func unsent(conn net.Conn) (bytes uint32, waits bool) {
	if socket, ok := conn.(syscall.Conn); ok {
		_ = osfile.Use(socket, func(fd uintptr) error { // a closed one has nothing
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			if err == nil && info.Notsent_bytes > 1 { // the end counts as one
				bytes, waits = info.Notsent_bytes, info.State != unix.BPF_TCP_CLOSE
			}
			return err
		})
	}
	return bytes, waits
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it may be closed
	}
	conn.Close()
}

// flow copies one direction, and passes on its end or its reset. If only the writing fails, the other direction
// goes on, since a server may answer and close before it has read all. busy gets 1 before each write, and -1 after it.
func flow(to, from net.Conn, busy func(int64)) error {
	for {
		waiting := await(from)
		busy(1)
		err := move(to, from, waiting)
		switch busy(-1); {
		case err == nil:
		case errors.Is(err, errWriting):
			return err
		case errors.Is(err, io.EOF):
			if tcp, ok := to.(*net.TCPConn); ok {
				_ = tcp.SetLinger(-1) // from here the kernel goes on with it, even after this process
			}
			if half, ok := to.(interface{ CloseWrite() error }); !ok || errors.Is(half.CloseWrite(), errors.ErrUnsupported) {
				to.Close()
			}
			return nil
		default:
			_, waits := unsent(to)
			if reset(to); waits {
				return errCut
			}
			return nil
		}
	}
}

var (
	errWriting = errors.New("the other end takes no more")
	errCut     = errors.New("a reset has taken data with it")
	buffers    = sync.Pool{New: func() any { return new([16 << 10]byte) }}
)

// move passes on the data that waits. A connection that is idle holds neither a buffer nor a pipe: io.Copy
// would, and a thousand of those would use up what the kernel allows all of a user's pipes together.
func move(to, from net.Conn, waiting int) error {
	if waiting > 4<<10 {
		if _, err := io.CopyN(to, from, int64(min(waiting, 1<<20))); err != nil { // by splice
			return errWriting
		}
		return nil
	} else if waiting < 0 {
		return syscall.ECONNRESET
	}
	buffer := buffers.Get().(*[16 << 10]byte)
	defer buffers.Put(buffer)
	n, err := from.Read(buffer[:])
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return errWriting
		}
	}
	return err
}

// await returns how many bytes can be read, once there are any or the end has come, or -1 for a failure. It does not wait for another kind of connection.
func await(conn net.Conn) (waiting int) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return 0
	}
	socket, err := tcp.SyscallConn()
	if err != nil {
		return -1
	}
	var seen [1]byte
	_ = socket.Read(func(fd uintptr) bool { // a connection that is closed shows at the read
		count, _ := unix.IoctlGetUint32(int(fd), unix.SIOCINQ)
		if waiting = int(count); waiting > 0 {
			return true
		}
		_, _, err := unix.Recvfrom(int(fd), seen[:], unix.MSG_PEEK)
		if err != nil && err != unix.EAGAIN {
			waiting = -1
		}
		return err != unix.EAGAIN
	})
	return waiting
}
