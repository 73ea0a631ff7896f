package stub

// findSelf takes the caller's environment in text. The auxiliary vector after it names the
// wrapper's own file in AT_EXECFN, which Linux always supplies.
func (p *program) findSelf() {
	p.save(callerEnv, text)
	p.each(item, text, func(*label) {})
	next := p.here()
	p.emit(p.load(number, item, 0), p.load(whole, item, word), p.add(item, item, 2*word))
	p.branch(number, notEqual, atExecFn, next)
	p.save(ownPath, whole)
	p.save(ownStat.slot(1), 0) // no file has this inode, in case the wrapper's is gone
	p.call(sysFstatat, atFDCWD, whole, ownStat, 0)
}

// stat fills otherStat.
func (p *program) stat(path operand, otherwise *label) {
	p.try(otherwise, sysFstatat, atFDCWD, path, otherStat, 0)
}

// hasFormat checks the file in otherStat.
func (p *program) hasFormat(format int, otherwise *label) {
	p.emit(p.loadByte(result, frame, int(otherStat)+p.modeOffset()+1))
	p.branch(result, less, format>>8, otherwise)
	p.branch(result, greater, format>>8|0xf, otherwise)
}

// isSelf checks the file in otherStat.
func (p *program) isSelf(otherwise *label) {
	p.routine("isSelf", otherwise, func(no *label) {
		for field := range 2 {
			p.move(result, otherStat.slot(field))
			p.branch(result, notEqual, ownStat.slot(field), no)
		}
	})
}

// findProgram follows package lookup. It passes over what is missing, what cannot be executed,
// the wrapper itself, and the wrappers before it, which may be what launched it.
func (p *program) findProgram() {
	p.save(unusable, 0)
	p.block(func(found *label) {
		p.each(item, p.table(p.Candidates), func(next *label) {
			p.save(programPath, whole)
			p.stat(whole, next)
			p.block(func(other *label) {
				p.isSelf(other)
				p.goTo(next)
			})
			p.block(func(cannotRun *label) {
				p.hasFormat(formatRegular, cannotRun)
				p.block(func(counts *label) {
					p.selfFollows(counts)
					p.isWrapper(programPath, counts)
					p.goTo(next)
				})
				p.try(cannotRun, sysFaccessat, atFDCWD, programPath, xOK)
				p.goTo(found)
			})
			p.save(unusable, 1)
		})
		p.move(result, unusable)
		p.expect(equal, 0, p.NotRunnable)
		p.fail(p.NotFound)
	})
}

// selfFollows looks for the wrapper among the candidates from item on.
func (p *program) selfFollows(otherwise *label) {
	p.find(number, item, otherwise, func(next *label) {
		p.stat(whole, next)
		p.isSelf(next)
	})
}
