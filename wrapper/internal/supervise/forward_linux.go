//go:build amd64 || arm64

package supervise

import (
	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// The handlers in assembly read these.
var forwardSocket, goHandler uintptr //nolint:unused // it does not read assembly

// handlers returns two signal handlers that send the start of the siginfo_t to forwardSocket, as a
// keeper.Message. The second leaves a signal to goHandler unless a process has sent it.
//
// Package os/signal takes over a millisecond to ask for these signals, cannot have PROF, and does
// not tell who sent one.
func handlers() (always, ifSent uintptr)

// newForwarder returns a function that forwards one signal to a socket from now on, and returns its former action.
func newForwarder(socket int) func(signal int, fault bool) raw.Action {
	own := raw.Current(int(unix.SIGSEGV)) // for its flags, and its way back from a handler
	forwardSocket, goHandler = uintptr(socket), own.Handler
	always, ifSent := own, own
	always.Handler, ifSent.Handler = handlers()
	return func(signal int, fault bool) raw.Action {
		if fault {
			return raw.Swap(signal, ifSent)
		}
		return raw.Swap(signal, always)
	}
}
