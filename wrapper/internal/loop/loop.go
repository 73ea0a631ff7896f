// Package loop counts how often wrappers have started each other in quick succession.
//
// A wrapper can add nothing to its child's environment or descriptors. So the count travels in the
// soft RLIMIT_LOCKS, which children inherit and which Linux has not enforced since 2.4. Only a
// wrapper that starts another, or that its own child could find on PATH, leaves such a mark, and
// only where the limit is unlimited.
package loop

import "github.com/hermex-dev/hermex/wrapper/internal/fault"

// A mark is Base + seconds<<CountBits + count, with the seconds of CLOCK_MONOTONIC at the last start.
const (
	Base      = 1 << 62
	CountBits = 8

	Longest  = 64 // starts in a row
	Patience = 5  // seconds between two starts that count as in a row

	Unlimited = 1<<64 - 1
)

// Refusal is the error for a loop. It takes the program in quotes.
func Refusal(wrapper, program string) *fault.Error {
	return fault.New("wrap the real program by its full path, or give the profile a path without the shim and the wrapper",
		"the wrapper %s is in a loop: %s keeps starting it again", wrapper, program).WithStatus(fault.NotRunnable)
}

// Next returns the mark to leave, given the soft limit. It is 0 where the limit is somebody's own.
func Next(limit, now uint64) (mark uint64, looping bool) {
	count := uint64(0)
	switch seconds := (limit - Base) >> CountBits; {
	case limit < Base:
		return 0, false
	case limit != Unlimited && now-seconds <= Patience:
		count = limit % (1 << CountBits)
	}
	return Base + now<<CountBits + count + 1, count >= Longest
}
