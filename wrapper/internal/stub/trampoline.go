package stub

import (
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Syscall is one that a trampoline makes.
type Syscall struct {
	Number     uintptr
	Args       [6]uintptr
	Load, Save int // slots, if not 0: one holds the first argument, and one takes the result

	// Failure ends the trampoline if the call fails, and nil goes on. After ENOENT, a call with a Skip
	// goes on that many calls further.
	Failure *fault.Error
	Skip    int
}

// Trampoline returns an executable that makes some system calls and then executes a file, with its own
// arguments and environment. It has one thread, which a Go program never has. calls gets a function
// that stores constant data and returns its address.
func Trampoline(arch, file string, notRunnable *fault.Error, calls func(place func([]byte) uintptr) (list []Syscall, slots int)) ([]byte, error) {
	const eNoEnt = -2
	p, err := newProgram(arch, &Spec{})
	if err != nil {
		return nil, err
	}
	list, slots := calls(func(data []byte) uintptr {
		address := p.aligned()
		p.bytes = append(p.bytes, data...)
		return uintptr(address)
	})
	// The slots lie below the frame, where whole points.
	p.move(item, stack)
	p.move(frame, -int(endOfReturns))
	p.move(whole, -int(endOfReturns)-slots*word)
	p.emit(p.sum(frame, item), p.sum(whole, item))
	locate := func(slot int) {
		p.move(scratch, slot*word)
		p.emit(p.sum(scratch, whole))
	}

	starts, failures := make([]label, len(list)+1), map[*fault.Error]*label{}
	for i, c := range list {
		p.mark(&starts[i])
		for n, arg := range c.Args {
			p.move(arg0+register(n), int64(arg))
		}
		if c.Load != 0 {
			locate(c.Load)
			p.emit(p.load(arg0, scratch, 0))
		}
		p.emit(p.syscall(int64(c.Number)))
		if c.Skip > 0 {
			p.branch(result, equal, eNoEnt, &starts[i+c.Skip])
		}
		if c.Failure != nil {
			if failures[c.Failure] == nil {
				failed := new(label)
				failures[c.Failure] = failed
				p.bodies = append(p.bodies, func() { p.mark(failed); p.fail(c.Failure) })
			}
			p.branch(result, less, 0, failures[c.Failure])
		}
		if c.Save != 0 {
			locate(c.Save)
			p.emit(p.store(scratch, 0, result))
		}
	}
	p.mark(&starts[len(list)])

	// The stack has argc, the arguments, a NULL, and the environment.
	p.emit(p.add(arg1, item, word), p.load(arg2, item, 0), p.set(scratch, word), p.multiply(arg2, scratch), p.sum(arg2, arg1), p.add(arg2, arg2, word))
	p.call(sysExecve, file, arg1, arg2)
	p.fail(notRunnable)
	return p.assemble()
}
