package gateway

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

var (
	errWriting = errors.New("the other end takes no more")
	errCut     = errors.New("a reset has taken data with it")
	buffers    = sync.Pool{New: func() any { return new([16 << 10]byte) }}
)

// flow copies one direction, and passes on its end or its reset. If only the writing fails, the other direction
// goes on, since a server may answer and close before it has read all.
// taken is how much has been read before. busy gets 1 before each write, and -1 after it.
func flow(to, from net.Conn, taken int, busy func(int64)) error {
	const backlog = 32 << 10 // half of a full window: the sender's own kernel may hold more, which a reset drops
	total, behind := uint64(taken), false
	for {
		waiting := await(from)
		busy(1)
		n, err := move(to, from, waiting)
		total += uint64(n)
		behind = behind || waiting >= backlog && stateOf(from).State == unix.BPF_TCP_CLOSE
		switch busy(-1); {
		case err == nil:
		case errors.Is(err, errWriting):
			return err
		case errors.Is(err, io.EOF) && !wasReset(from, total):
			passEnd(to)
			return nil
		case !passReset(to) || behind:
			return errCut
		default:
			return nil
		}
	}
}

// wasReset tells a reset from an end. The kernel reports it only once, maybe to a write, and a read then sees an end.
// But a real end counts as a byte received.
func wasReset(conn net.Conn, read uint64) bool {
	state := stateOf(conn)
	return state.State == unix.BPF_TCP_CLOSE && state.Bytes_received == read
}

func passEnd(to net.Conn) {
	if tcp, ok := to.(*net.TCPConn); ok {
		_ = tcp.SetLinger(-1) // from here the kernel goes on with it, even after this process
	}
	if half, ok := to.(interface{ CloseWrite() error }); !ok || errors.Is(half.CloseWrite(), errors.ErrUnsupported) {
		to.Close()
	}
}

// passReset gives what came before the reset a second to leave, and reports whether it has.
func passReset(to net.Conn) (sent bool) {
	defer reset(to)
	for range 100 {
		if _, waits := unsent(to); !waits {
			return true
		}
		time.Sleep(10 * time.Millisecond)
	}
	return false
}

func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // it may be closed
	}
	conn.Close()
}

// stateOf is empty for a connection that is closed, or of another kind.
func stateOf(conn net.Conn) (state unix.TCPInfo) {
	if socket, ok := conn.(syscall.Conn); ok {
		_ = osfile.Use(socket, func(fd uintptr) error { // it may be closed
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			if err == nil {
				state = *info
			}
			return err
		})
	}
	return state
}

// unsent returns how much the kernel has not sent, and whether that still waits to go.
func unsent(conn net.Conn) (bytes uint32, waits bool) {
	if state := stateOf(conn); state.Notsent_bytes > 1 { // the end counts as one
		return state.Notsent_bytes, state.State != unix.BPF_TCP_CLOSE
	}
	return 0, false
}

// move passes on the data that waits. A connection that is idle holds neither a buffer nor a pipe: io.Copy
// would, and a thousand of those would use up what the kernel allows all of a user's pipes together.
func move(to, from net.Conn, waiting int) (int, error) {
	if waiting > 4<<10 {
		n, err := io.CopyN(to, from, int64(min(waiting, 1<<20))) // by splice
		if err != nil {
			return 0, errWriting
		}
		return int(n), nil
	} else if waiting < 0 {
		return 0, syscall.ECONNRESET
	}
	buffer := buffers.Get().(*[16 << 10]byte)
	defer buffers.Put(buffer)
	n, err := from.Read(buffer[:])
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return 0, errWriting
		}
	}
	return n, err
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
