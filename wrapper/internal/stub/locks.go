package stub

// The kernel's table of descriptors is this large in a child of bash, which keeps 255 for itself.
const tableSize = 256

// noneOpen shows in three system calls that no descriptor can hold a lock. It goes to otherwise if it cannot tell.
func (p *program) noneOpen(otherwise *label) {
	const reventsOffset = 6 // in a struct pollfd, which is one word
	p.save(pair.slot(0), 0)
	p.save(pair.slot(1), 0)

	// poll calls a closed descriptor invalid. It says the same of one with O_PATH, which can hold no lock.
	p.move(item, buffer)
	p.count(firstInherited, tableSize-1, func(*label) { p.emit(p.store(item, 0, number), p.add(item, item, word)) })
	p.call(sysPpoll, buffer, tableSize-firstInherited, pair, 0, word)
	p.move(item, buffer+reventsOffset)
	p.count(firstInherited, tableSize-1, func(*label) {
		p.branchOnByte(item, notEqual, pollInvalid, otherwise)
		p.advance(item, word)
	})

	// select refuses a closed descriptor inside the table, and passes over one beyond it.
	p.call(sysFcntl, tableSize, fGetFD)
	p.branch(result, greater, -1, otherwise)
	for i := range tableSize / 64 {
		p.save(buffer.slot(i), 0)
	}
	p.save(buffer.slot(tableSize/64), 1)
	p.try(otherwise, sysPselect, tableSize+1, 0, 0, buffer, pair, 0)
}

// dropUnlocked drops each descriptor that /proc lists, unless it holds a lock.
func (p *program) dropUnlocked(unlisted *label) {
	const lengthOffset, nameOffset = 16, 19 // in a struct linux_dirent64
	p.try(unlisted, sysOpenat, atFDCWD, "/proc/self/fdinfo", oCloexec)
	p.save(listing, result)
	p.repeat(func(refill, end *label) {
		p.call(sysGetdents, listing, buffer, bufferSize)
		p.branch(result, less, 1, end)
		p.move(item, buffer)
		p.emit(p.sum(result, item))
		p.save(endOfEntries, result)
		p.repeat(func(next, _ *label) {
			p.branch(item, equal, endOfEntries, refill)
			// The names are short, so an entry's length fits its lower byte.
			p.emit(p.add(whole, item, nameOffset), p.loadByte(result, item, lengthOffset), p.sum(item, result))
			p.move(text, whole)
			p.readNumber(next)
			p.branch(number, less, firstInherited, next)
			p.drop()
			p.holdsLock(next)
			p.keep()
		})
	})
	p.move(number, result)
	p.call(sysClose, listing)
	p.branch(number, less, 0, unlisted)
}

// holdsLock takes a descriptor in number, and its digits in whole. As in a script wrapper, a pipe or socket never counts.
func (p *program) holdsLock(otherwise *label) {
	p.try(otherwise, sysFstatat, number, "", otherStat, atEmptyPath)
	for _, format := range []int{formatFIFO, formatSocket} {
		p.block(func(other *label) {
			p.hasFormat(format, other)
			p.goTo(otherwise)
		})
	}
	p.readHead(listing, otherwise) // the locks come right after four short lines
	p.cut("\nlock:", otherwise)
}
