package stub

// These operations read the C string that the register text points into, and move that register along.

// branchOnByte jumps to l if the byte at an address compares to value that way. It leaves the byte in result.
func (p *program) branchOnByte(address register, c condition, value byte, l *label) {
	p.emit(p.loadByte(result, address, 0))
	p.branch(result, c, int(value), l)
}

func (p *program) atEnd(otherwise *label) { p.branchOnByte(text, notEqual, 0, otherwise) }

// cutPrefix moves past a prefix. Without the prefix it stays where it is. It leaves arg4 and arg5 alone.
func (p *program) cutPrefix(prefix operand, otherwise *label) {
	p.move(arg0, prefix)
	p.routine("cutPrefix", otherwise, func(no *label) {
		p.move(arg1, text)
		p.repeat(func(_, end *label) {
			p.branchOnByte(arg0, equal, 0, end)
			p.emit(p.loadByte(arg2, arg1, 0))
			p.branch(arg2, notEqual, result, no)
			p.advance(arg0, 1)
			p.advance(arg1, 1)
		})
		p.move(text, arg1)
	})
}

// cut moves past the first occurrence of a separator, which it leaves in sought.
func (p *program) cut(separator operand, otherwise *label) {
	p.move(sought, separator)
	p.routine("cut", otherwise, func(no *label) {
		p.emit(p.loadByte(arg4, sought, 0), p.add(text, text, -1))
		next := p.here()
		p.advance(text, 1)
		p.branchOnByte(text, equal, 0, no)
		p.branch(result, notEqual, arg4, next)
		p.cutPrefix(sought, next)
	})
}

func (p *program) hasSuffix(suffix string, otherwise *label) {
	p.repeat(func(_, end *label) {
		p.cut(suffix, otherwise)
		p.branchOnByte(text, equal, 0, end)
		p.advance(text, 1-len(suffix)) // the next occurrence may overlap this one
	})
}

// baseName leaves the last part of a path in whole and in text.
func (p *program) baseName(path operand) {
	p.move(text, path)
	p.repeat(func(_, end *label) {
		p.move(whole, text)
		p.cut("/", end)
	})
	p.move(text, whole)
}

// readNumber moves past the digits, and puts them in number if they could be a descriptor, as package mention does.
func (p *program) readNumber(otherwise *label) {
	const mostDigits = 9
	p.routine("readNumber", otherwise, func(no *label) {
		p.move(arg0, text)
		p.move(arg1, 10)
		p.move(number, 0)
		p.repeat(func(_, end *label) {
			p.branchOnByte(text, less, '0', end)
			p.branch(result, greater, int('9'), end)
			p.emit(p.multiply(number, arg1), p.sum(number, result), p.add(number, number, -'0'))
			p.advance(text, 1)
		})
		p.branch(text, equal, arg0, no)
		p.advance(arg0, mostDigits)
		p.branch(text, greater, arg0, no)
	})
}

// wholeNumber is readNumber for a string that holds nothing else.
func (p *program) wholeNumber(otherwise *label) {
	p.readNumber(otherwise)
	p.atEnd(otherwise)
}

// copyTo copies a string and leaves the register at the copy's NUL. It writes a word for each byte, so it needs that much room.
func (p *program) copyTo(to register, s operand) {
	p.move(text, s)
	p.repeat(func(_, end *label) {
		p.emit(p.loadByte(result, text, 0), p.store(to, 0, result))
		p.branch(result, equal, 0, end)
		p.advance(text, 1)
		p.advance(to, 1)
	})
}

// endAt ends a string at an address.
func (p *program) endAt(address register) { p.emit(p.store(address, 0, p.inRegister(0))) }
