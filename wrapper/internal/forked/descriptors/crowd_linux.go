package descriptors

import (
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// Crowd is the number of open descriptors from which [ToClose] stops looking at each one.
const Crowd = 1024

// known holds those that were inheritable when the crowd was first seen.
var known atomic.Pointer[[]int]

var closeRange = filter.Probe{Calls: []uintptr{sysCloseRange}}

// ToClose lists what a child that os/exec starts now would inherit.
//
// Linux tells a descriptor's flag only one system call at a time, which for a crowd costs several
// times the launch. It can set the flag in bulk, though. So in a crowd, a descriptor that has
// become inheritable since is marked close-on-exec here, as Go would have opened it.
func ToClose() []int {
	if fds := known.Load(); fds != nil && markAround(*fds) {
		return inheritable(*fds, 0)
	}
	leaking, tried := listLeaking()
	if tried <= Crowd {
		return leaking
	}
	if allowed, _ := closeRange.Allowed(); allowed { // without an answer, the next call is only as slow as this one
		spared := append([]int{}, leaking...)
		known.Store(&spared)
	}
	return leaking
}

func markAround(spared []int) bool {
	mark := func(first, last int) bool {
		_, errno := raw.Call(sysCloseRange, first, last, closeOnExec)
		return errno == 0
	}
	first := 3
	for _, fd := range spared {
		if fd > first && !mark(first, fd-1) {
			return false
		}
		first = fd + 1
	}
	return mark(first, -1)
}
