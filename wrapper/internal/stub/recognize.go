package stub

import "bytes"

// HeadSize is how much of a file tells what kind of program it is.
const HeadSize = 256

// A script wrapper's first line starts and ends like this.
const (
	scriptStart = "#!"
	scriptEnd   = " launch"
	spaces      = " \t\r" // may follow the end
)

// IsWrapper reports whether the first [HeadSize] bytes of a file are those of a wrapper of either kind.
func IsWrapper(head []byte) bool {
	if _, static := Manifest(head); static {
		return true
	}
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.HasPrefix(line, []byte(scriptStart)) && bytes.HasSuffix(bytes.TrimRight(line, spaces), []byte(scriptEnd))
}

// isWrapper is [IsWrapper] for the static wrapper to run, on a regular file.
func (p *program) isWrapper(path slot, otherwise *label) {
	p.save(slot(head+dataStart), 0) // a short file must not inherit the marker of the one before it
	p.move(whole, path)
	p.readHead(atFDCWD, otherwise)
	p.block(func(yes *label) {
		p.block(func(script *label) {
			p.cutPrefix(elfMagic, script)
			p.move(text, head+dataStart)
			p.cutPrefix(marker, otherwise)
			p.goTo(yes)
		})
		p.block(func(oneLine *label) {
			p.cut("\n", oneLine)
			p.advance(text, -1)
			p.endAt(text)
		})
		p.move(text, head)
		p.cutPrefix(scriptStart, otherwise)
		p.repeat(func(_, _ *label) {
			p.cut(scriptEnd, otherwise)
			p.move(whole, text)
			p.repeat(func(_, end *label) {
				p.branchOnByte(whole, equal, 0, yes)
				p.block(func(space *label) {
					for _, b := range []byte(spaces) {
						p.branch(result, equal, int(b), space)
					}
					p.goTo(end)
				})
				p.advance(whole, 1)
			})
		})
	})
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
