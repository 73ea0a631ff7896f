package gateway

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// pair returns both ends of a connection on loopback.
func pair(t *testing.T) (near, far *net.TCPConn) {
	t.Helper()
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	if far, err = net.DialTCP("tcp", nil, l.Addr().(*net.TCPAddr)); err == nil {
		near, err = l.AcceptTCP()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

// until waits for an event of poll, which takes neither data nor an error from the socket.
func until(t *testing.T, conn *net.TCPConn, event int16) {
	t.Helper()
	for limit, came := time.Now().Add(time.Minute), false; !came; {
		if time.Now().After(limit) {
			t.Fatalf("event %#x has not come", event)
		}
		_ = osfile.Use(conn, func(fd uintptr) error {
			fds := []unix.PollFd{{Fd: int32(fd), Events: event}}
			_, err := unix.Poll(fds, 100)
			came = fds[0].Revents&event != 0
			return err
		})
	}
}

// All happens before the first byte is passed on, as it does where the proxy is slow to get a processor.
func TestTheReceiverLearnsHowTheSenderHasEnded(t *testing.T) {
	for name, c := range map[string]struct {
		size                  int
		ends, resets, answers bool
		isHost                bool
		want                  error
	}{
		"an end":                           {size: 100, ends: true},
		"an end, and then a reset":         {size: 100, ends: true, resets: true},
		"the same, met by an answer":       {size: 100, ends: true, resets: true, answers: true},
		"a reset":                          {size: 100, resets: true},
		"a reset, met by an answer":        {size: 100, resets: true, answers: true},
		"a host's end and reset":           {size: 100, ends: true, resets: true, answers: true, isHost: true},
		"a host's reset, met by a request": {size: 100, resets: true, answers: true, isHost: true},
		"a reset before anything":          {resets: true, answers: true},
		"a reset with more still to send":  {size: 32 << 20, resets: true, want: errCut},
	} {
		t.Run(name, func(t *testing.T) {
			from, sender := pair(t)
			if c.isHost { // the gateway has dialed
				from, sender = sender, from
			}
			to, receiver := pair(t)
			if c.want != nil {
				_ = sender.SetWriteDeadline(time.Now().Add(200 * time.Millisecond))
			}
			if _, _ = sender.Write(make([]byte, c.size)); c.size > 0 {
				until(t, from, unix.POLLIN)
			}
			if c.ends {
				_ = sender.CloseWrite()
				until(t, from, unix.POLLRDHUP)
			}
			if c.resets {
				reset(sender)
				until(t, from, unix.POLLERR)
			}
			if c.answers {
				if _, err := from.Write([]byte("progress")); err == nil {
					t.Fatal("the answer has not met the reset")
				}
			}
			passed := make(chan error, 1)
			go func() { passed <- flow(to, from, 0, func(int64) {}) }()
			n, err := io.Copy(io.Discard, receiver)
			if c.ends && (err != nil || n != int64(c.size)) || !c.ends && !errors.Is(err, syscall.ECONNRESET) {
				t.Errorf("the receiver has read %d bytes, and then %v", n, err)
			}
			if err := <-passed; !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}
