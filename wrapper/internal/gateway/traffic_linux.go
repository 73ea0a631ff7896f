package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

const (
	mostConnections = 4096
	stall           = 30 * time.Second // how long a host may take nothing, once the child has ended
)

// traffic accepts connections up to a bound, and knows which still have something of the child's to pass on.
type traffic struct {
	open    atomic.Int64
	most    int64
	tell    teller
	ending  context.Context
	end     func()
	pending sync.WaitGroup // the listeners, and the connections from which more may come
	writes  atomic.Int64   // counts those of what the child has sent
	writing atomic.Int64   // those that are under way
}

func newTraffic(most int, tell teller) *traffic {
	t := &traffic{most: int64(most), tell: tell}
	t.ending, t.end = context.WithCancel(context.Background())
	return t
}

// listen takes any address if anywhere is set. For IPv6, a route does not make one the namespace's own.
func listen(address netip.AddrPort, anywhere bool) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1, Control: func(_, _ string, socket syscall.RawConn) error {
		return socket.Control(func(fd uintptr) {
			if anywhere {
				_ = unix.SetsockoptInt(int(fd), unix.SOL_IP, unix.IP_FREEBIND, 1) // the bind says so
			}
			// Its connections end with a reset unless they are closed in order, so a proxy that dies leaves no download that seems whole.
			_ = unix.SetsockoptLinger(int(fd), unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1})
		})
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", address.String())
}

// serve hands each connection to carry, on a goroutine of its own, until the listener is closed or the traffic ends.
func (t *traffic) serve(listener net.Listener, carry func(*Conn)) {
	if t.ending.Err() != nil {
		return
	}
	l := listener.(*net.TCPListener)
	t.pending.Go(func() {
		defer context.AfterFunc(t.ending, func() { _ = l.SetDeadline(time.Now()) })()
		for last := false; !last || hasWaiting(l); {
			switch conn, err := l.AcceptTCP(); {
			case err == nil:
				t.take(conn, carry)
			case errors.Is(err, os.ErrDeadlineExceeded): // a child can connect, write and end before its connection is accepted
				_, last = l.SetDeadline(time.Time{}), true
			case errors.Is(err, net.ErrClosed):
				return
			default:
				time.Sleep(10 * time.Millisecond) // for want of memory or descriptors
			}
		}
	})
}

func hasWaiting(l *net.TCPListener) (waits bool) {
	_ = osfile.Use(l, func(fd uintptr) error { // a closed one has none
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		waits = n > 0 || err == unix.EINTR
		return nil
	})
	return waits
}

func (t *traffic) take(conn *net.TCPConn, carry func(*Conn)) {
	if t.open.Add(1) > t.most {
		t.open.Add(-1)
		t.tell.notice("have it close some, or use fewer at a time", "the child has %d connections open, and further ones are reset", t.most)
		conn.Close()
		return
	}
	t.pending.Add(1)
	c := &Conn{TCPConn: conn, traffic: t, sent: sync.OnceFunc(t.pending.Done)}
	go func() {
		defer t.open.Add(-1)
		defer c.sent()
		defer conn.Close()
		carry(c)
	}()
}

// drain passes on what a child has sent before its end, as the kernel would have. It waits while a write is under way,
// which [Conn.join] bounds, and only briefly for a connection that is still being made.
func (t *traffic) drain() {
	const patience, longest = 3 * time.Second, 9 * time.Minute // the launcher kills a proxy after ten
	t.end()
	done, limit := make(chan struct{}), time.Now().Add(longest)
	go func() { t.pending.Wait(); close(done) }()
	for before := int64(-1); (before != t.writes.Load() || t.writing.Load() > 0) && time.Now().Before(limit); {
		before = t.writes.Load()
		select {
		case <-done:
			return
		case <-time.After(patience):
		}
	}
	t.warnOfLoss("a host")
}

// awaitSent keeps a connection open until the kernel has sent all. Once it is closed, a word from the host would reset it.
func (t *traffic) awaitSent(conn net.Conn) (sent bool) {
	t.writing.Add(1)
	defer t.writing.Add(-1)
	var before uint32
	for pause, moved := time.Millisecond, time.Now(); time.Since(moved) < stall; pause = min(2*pause, 100*time.Millisecond) {
		left, waits := unsent(conn)
		if !waits {
			return left == 0
		}
		if left != before || t.ending.Err() == nil {
			before, moved = left, time.Now()
		}
		time.Sleep(pause)
	}
	return false
}

func (t *traffic) warnOfLoss(host string) {
	t.tell.notice("have it wait until the other end has all", "%s took nothing more after the child had ended, so the last that the child sent may be lost", host)
}
