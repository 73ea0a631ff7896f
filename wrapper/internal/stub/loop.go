package stub

import "github.com/hermex-dev/hermex/wrapper/internal/loop"

// checkLoop is [loop.Next], for a wrapper that starts another, or that its child can find on PATH.
func (p *program) checkLoop() {
	const second = 1 << loop.CountBits
	soft, hard := pair.slot(0), pair.slot(1)
	p.block(func(noMark *label) {
		p.block(func(mark *label) {
			p.block(func(ordinary *label) {
				p.isWrapper(programPath, ordinary)
				p.goTo(mark)
			})
			p.isOnPath(noMark)
		})
		p.try(noMark, sysClockGettime, clockMonotonic, pair)
		p.move(number, pair.slot(0))
		p.move(item, p.words(loop.Base))
		p.emit(p.load(item, item, 0), p.multiply(number, p.inRegister(second)), p.sum(number, item))

		p.try(noMark, sysPrlimit, 0, rlimitLocks, 0, pair)
		p.move(whole, hard)
		p.branch(whole, notEqual, rlimitInfinity, noMark)
		p.move(whole, soft)
		p.block(func(counted *label) {
			p.branch(whole, less, 0, counted) // it is unlimited
			p.branch(whole, less, item, noMark)
			p.emit(p.add(arg0, number, -loop.Patience*second), p.add(arg1, number, second-1))
			p.branch(whole, less, arg0, counted)
			p.branch(whole, greater, arg1, counted)
			p.emit(p.loadByte(arg0, frame, int(soft)), p.sum(number, arg0))
			p.branch(arg0, less, loop.Longest, counted)
			p.fail(loop.Refusal(blank, `"`+blank+`"`), ownPath, programPath)
		})
		p.advance(number, 1)
		p.save(soft, number)
		p.call(sysPrlimit, 0, rlimitLocks, pair, 0)
	})
}

// The count is read as the lowest byte of the mark, so this stops the build if it ever has another width.
var _ = [1]int{}[loop.CountBits-8]

// isOnPath looks for the wrapper in the child's folders, under the name that it was executed as.
func (p *program) isOnPath(otherwise *label) {
	p.baseName(ownPath)
	p.save(ownName, whole)
	p.find(item, p.table(p.Folders), otherwise, func(next *label) {
		p.move(number, buffer)
		p.copyTo(number, whole)
		p.copyTo(number, ownName)
		p.stat(buffer, next)
		p.isSelf(next)
	})
}
