package stub

// HeadSize is how much of a file tells what kind of program it is.
const HeadSize = 256

// hasFormat checks the file in otherStat.
func (p *program) hasFormat(format int, otherwise *label) {
	p.emit(p.loadByte(result, frame, int(otherStat)+p.modeOffset()+1))
	p.branch(result, less, format>>8, otherwise)
	p.branch(result, greater, format>>8|0xf, otherwise)
}

// readHead points text at the start of the file that whole names in a folder.
func (p *program) readHead(folder operand, otherwise *label) {
	p.move(arg0, folder)
	p.routine("readHead", otherwise, func(no *label) {
		p.try(no, sysOpenat, arg0, whole, oCloexec)
		p.move(text, result)
		p.call(sysRead, text, head, HeadSize)
		p.move(sought, result)
		p.call(sysClose, text)
		p.branch(sought, less, 0, no)
		p.move(text, head)
		p.emit(p.sum(sought, text))
		p.endAt(sought)
	})
}

// endAt ends a string at an address.
func (p *program) endAt(address register) { p.emit(p.store(address, 0, p.inRegister(0))) }
