package stub

import "github.com/hermex-dev/hermex/wrapper/internal/fault"

// A Variable is one that the child may get.
type Variable struct {
	Name  string
	Value string

	Operators bool         // the operator has set this value, so it may announce descriptors
	IfCallers bool         // the child has it only if the caller does
	Inherited bool         // and then with the caller's value in place of Value
	Missing   *fault.Error // refuses the launch if the caller lacks it
}

// buildEnv fills in the child's environment. An inherited entry is the caller's own string.
func (p *program) buildEnv() {
	p.move(item, childEnv)
	for _, v := range p.Env {
		if v.Missing != nil {
			p.block(func(present *label) {
				p.block(func(absent *label) {
					p.getenv(callerEnv, v.Name, absent)
					p.goTo(present)
				})
				p.fail(v.Missing)
			})
		}
		p.block(func(absent *label) {
			if v.IfCallers {
				p.getenv(callerEnv, v.Name, absent)
			}
			if !v.Inherited {
				p.move(whole, v.Name+"="+v.Value)
			}
			p.emit(p.store(item, 0, whole), p.add(item, item, word))
		})
	}
	p.endAt(item)
}

// getenv leaves the first entry with a name in whole, and its value in text.
func (p *program) getenv(env slot, name string, otherwise *label) {
	p.move(arg4, env)
	p.move(arg5, name+"=")
	p.routine("getenv", otherwise, func(no *label) {
		p.find(arg4, arg4, no, func(next *label) {
			p.move(text, whole)
			p.cutPrefix(arg5, next)
		})
	})
}
