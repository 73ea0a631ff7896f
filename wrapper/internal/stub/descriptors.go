package stub

import (
	"math"
	"slices"
)

const firstInherited = 3

// openStandardStreams puts /dev/null on a closed stream, as Go's runtime does for a script wrapper.
func (p *program) openStandardStreams() {
	p.count(0, firstInherited-1, func(open *label) {
		p.call(sysFcntl, number, fGetFD)
		p.branch(result, greater, -1, open)
		p.call(sysOpenat, atFDCWD, "/dev/null", oRDWR)
	})
}

// chooseDescriptors has exec close every descriptor, and then takes that back for each one that is to stay.
func (p *program) chooseDescriptors() {
	if !p.KeepAll {
		p.block(func(nothingToKeep *label) {
			p.sweep(nothingToKeep)
			p.keepNamed()
			p.keepAnnounced()
		})
	}
	p.keepSockets()
	for _, fd := range p.KeepFD {
		p.require(p.NoDescriptor, sysFcntl, fd, fSetFD, 0)
	}
}

// keep does nothing if number is not an open descriptor.
func (p *program) keep() { p.call(sysFcntl, number, fSetFD, 0) }
func (p *program) drop() { p.call(sysFcntl, number, fSetFD, fdCloexec) }

// count runs body for each number from first to last.
func (p *program) count(first int, last operand, body func(next *label)) {
	p.move(number, first)
	p.repeat(func(_, end *label) {
		p.branch(number, greater, last, end)
		p.block(body)
		p.advance(number, 1)
	})
}

// sweep drops every descriptor that holds no lock. It goes to /proc, which is slow, only if one
// may be open, or if close_range is filtered or older than Linux 5.11.
func (p *program) sweep(nothingToKeep *label) {
	p.call(sysCloseRange, firstInherited, math.MaxInt32, closeRangeCloexec)
	p.save(sweepStatus, result)
	p.block(func(done *label) {
		p.block(func(list *label) {
			p.branch(result, less, 0, list)
			p.noneOpen(list)
			p.spareTheArguments(done)
			p.goTo(nothingToKeep)
		})
		p.block(func(unlisted *label) {
			p.dropUnlocked(unlisted)
			p.goTo(done)
		})
		p.move(result, sweepStatus)
		p.branch(result, equal, 0, done)
		p.save(pair.slot(1), 1<<20) // in case prlimit is filtered too
		p.call(sysPrlimit, 0, rlimitFiles, 0, pair)
		p.count(firstInherited, pair.slot(1), func(*label) { p.drop() })
	})
}

// spareTheArguments goes to otherwise unless the arguments need no reading. After noneOpen, they
// can name only a descriptor with O_PATH. Asking for each number is quicker than reading a long list, as from xargs.
func (p *program) spareTheArguments(otherwise *label) {
	const few = 64
	p.move(result, childArgv)
	p.advance(result, few*word)
	p.branch(result, greater, callerEnv, otherwise) // that list follows the arguments
	p.count(firstInherited, tableSize-1, func(*label) {
		p.call(sysFcntl, number, fGetFD)
		p.branch(result, greater, -1, otherwise)
	})
}

// keepSockets follows manager.Sockets. The pid is still the wrapper's after exec.
func (p *program) keepSockets() {
	const pid, fds = "LISTEN_PID", "LISTEN_FDS"
	for _, name := range []string{pid, fds} {
		if !slices.ContainsFunc(p.Env, func(v Variable) bool { return v.Name == name }) {
			return
		}
	}
	p.block(func(none *label) {
		p.getenv(childEnv, pid, none)
		p.branchOnByte(text, equal, '0', none)
		p.wholeNumber(none)
		p.call(sysGetpid)
		p.branch(number, notEqual, result, none)
		p.getenv(childEnv, fds, none)
		p.repeat(func(_, end *label) { p.cutPrefix("0", end) })
		p.wholeNumber(none)
		p.branch(number, greater, math.MaxUint16, none)
		p.emit(p.add(item, number, firstInherited-1))
		p.count(firstInherited, item, func(*label) { p.require(p.NoSocket, sysFcntl, number, fSetFD, 0) })
	})
}
