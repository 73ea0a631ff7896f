//go:build !amd64 && !arm64

package supervise

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// newForwarder returns a function that forwards one signal to a socket from now on, and returns its former action.
// Package os/signal does not tell who sent a signal, so each counts as the system's manager's.
func newForwarder(socket int) func(number int, fault bool) raw.Action {
	arrived, own := make(chan os.Signal, 128), raw.Current(int(unix.SIGSEGV))
	go func() {
		for s := range arrived {
			m := keeper.Message{Kind: keeper.Kind(s.(syscall.Signal)), Sender: 1}
			_, _ = unix.SendmsgN(socket, m.Bytes(), nil, nil, unix.MSG_NOSIGNAL)
		}
	}()
	return func(number int, _ bool) raw.Action {
		former := raw.Current(number)
		if s := syscall.Signal(number); s != unix.SIGURG && s != unix.SIGPROF { // those may be Go's own
			signal.Notify(arrived, s)
			raw.Swap(number, own) // Go does not know that its handler was taken away
		}
		return former
	}
}
