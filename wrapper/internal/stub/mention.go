package stub

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/mention"
)

// keepNamed is [mention.InArguments], over the child's arguments.
func (p *program) keepNamed() {
	p.each(item, childArgv, func(next *label) {
		p.keepAfter(slices.Concat(mention.Paths, mention.Options))
		p.emit(p.load(text, item, 0))
		p.branch(text, equal, 0, next)
		p.wholeNumber(next)
		p.move(text, whole)
		p.hasSuffix(mention.OptionEnd, next)
		p.keep()
	})
}

// keepAnnounced is [mention.InVariable], over the values that the caller or the operator gave.
func (p *program) keepAnnounced() {
	for _, v := range p.Env {
		fds := mention.InVariable(v.Name, v.Value)
		p.block(func(skip *label) {
			switch {
			case v.Inherited:
				p.getenv(callerEnv, v.Name, skip)
				p.keepInValue(v.Name)
			case len(fds) > 0 && !v.Operators: // a pinned value counts if it is the caller's too
				p.getenv(callerEnv, v.Name, skip)
				p.cutPrefix(v.Value, skip)
				p.atEnd(skip)
			}
			for _, fd := range fds {
				p.move(number, fd)
				p.keep()
			}
		})
	}
}

// keepInValue takes a variable's value in text.
func (p *program) keepInValue(name string) {
	p.move(whole, text)
	if strings.HasSuffix(name, mention.NameEnd) {
		p.block(func(end *label) {
			p.wholeNumber(end)
			p.keep()
		})
	}
	p.procedure("keepInValue", func(*label) {
		p.keepAfter(mention.Paths)
		for _, prefix := range mention.Jobserver {
			p.move(text, whole)
			p.repeat(func(next, end *label) {
				p.cut(prefix, end)
				p.readNumber(next)
				p.cutPrefix(",", next)
				p.keep()
				p.readNumber(next)
				p.keep()
			})
		}
	})
}

// keepAfter keeps each number that follows one of the prefixes in whole.
func (p *program) keepAfter(prefixes []string) {
	for _, prefix := range prefixes {
		p.move(sought, prefix)
		p.procedure("keepAfter", func(end *label) {
			p.move(text, whole)
			p.repeat(func(next, _ *label) {
				p.cut(sought, end)
				p.readNumber(next)
				p.keep()
			})
		})
	}
}
