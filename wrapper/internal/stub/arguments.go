package stub

import "slices"

// buildArgv writes the fixed arguments over the caller's argv[0] and below it. The kernel leaves argc,
// argv, the environment and the auxiliary vector at the stack pointer, so the caller's arguments stay in place.
// It leaves the new argv in item, and the caller's environment in text.
func (p *program) buildArgv() {
	p.emit(p.add(item, stack, 2*word), p.add(text, stack, word), p.load(sought, text, 0))
	p.each(text, text, func(*label) {})
	p.block(func(hasArgv0 *label) {
		// Before Linux 5.18 argc can be 0. Then the environment starts where argv[1] would be, and must not pass as arguments.
		p.branch(text, notEqual, item, hasArgv0)
		p.advance(item, -word)
		p.move(sought, p.Args[0])
	})
	for _, arg := range slices.Backward(p.Args) {
		p.advance(item, -word)
		p.emit(p.store(item, 0, p.inRegister(arg)))
	}
	if p.InheritArgv0 {
		p.emit(p.store(item, 0, sought))
	}
}

// checkName refuses an inherited argv[0] that is no listed command's, since a multi-call program is many commands in one file.
func (p *program) checkName() {
	if !p.InheritArgv0 || len(p.Names) == 0 {
		return
	}
	p.move(item, childArgv)
	p.emit(p.load(text, item, 0))
	p.baseName(text)
	p.move(number, whole)
	p.block(func(listed *label) {
		p.each(item, p.table(p.Names), func(next *label) {
			p.move(text, number)
			p.cutPrefix(whole, next)
			p.atEnd(next)
			p.goTo(listed)
		})
		p.fail(p.NotListed)
	})
}
