package stub

import "fmt"

// An operand is a register, a slot, an area, an int, an int64, or a string, which stands for its address.
type operand any

// A slot is a variable, and an area is the address of some memory. Both are offsets in the frame.
type (
	slot int
	area int
)

// A label is a place in the code.
type label struct{ at int }

// An assembler collects data and instructions, and resolves jumps.
type assembler struct {
	machine
	*image
	code     []byte
	origin   int64 // the address of the code, which is known only when all the data is
	patches  []func()
	routines map[string]*label
	bodies   []func() // of the routines that are still to be emitted
}

func (a *assembler) emit(instructions ...[]byte) {
	for _, instruction := range instructions {
		a.code = append(a.code, instruction...)
	}
}

// emitLater makes room for an instruction that depends on a label.
func (a *assembler) emitLater(encode func(at int) []byte) {
	at := len(a.code)
	a.emit(encode(at))
	a.patches = append(a.patches, func() { copy(a.code[at:], encode(at)) })
}

// mark places l at the next instruction.
func (a *assembler) mark(l *label) *label {
	l.at = len(a.code)
	return l
}

func (a *assembler) here() *label { return a.mark(new(label)) }

func (a *assembler) move(to register, from operand) {
	switch v := from.(type) {
	case register:
		if v != to {
			a.emit(a.add(to, v, 0))
		}
	case slot:
		a.emit(a.load(to, frame, int(v)))
	case area:
		a.emit(a.add(to, frame, int(v)))
	case int:
		a.emit(a.set(to, int64(v)))
	case int64:
		a.emit(a.set(to, v))
	case string:
		a.emit(a.set(to, a.text(v)))
	default:
		panic(fmt.Sprintf("%T is no operand", v))
	}
}

// inRegister returns the register that holds an operand, which may be scratch.
func (a *assembler) inRegister(v operand) register {
	if r, ok := v.(register); ok {
		return r
	}
	a.move(scratch, v)
	return scratch
}

func (a *assembler) save(to slot, v operand) { a.emit(a.store(frame, int(to), a.inRegister(v))) }

func (a *assembler) advance(r register, by int) { a.emit(a.add(r, r, by)) }

// branch jumps to l if x compares to y that way.
func (a *assembler) branch(x register, c condition, y operand, l *label) {
	r := a.inRegister(y)
	a.emitLater(func(at int) []byte { return a.jump(c, x, r, l.at-at) })
}

func (a *assembler) goTo(l *label) { a.branch(result, always, result, l) }

// block emits body, which can jump to its own end.
func (a *assembler) block(body func(end *label)) {
	end := new(label)
	body(end)
	a.mark(end)
}

// repeat runs body again and again, until it jumps out.
func (a *assembler) repeat(body func(next, end *label)) {
	a.block(func(end *label) {
		next := a.here()
		body(next, end)
		a.goTo(next)
	})
}

// each runs body with the strings of a NULL-ended list in whole. It leaves the cursor past the last one that it read.
func (a *assembler) each(cursor register, list operand, body func(next *label)) {
	a.move(cursor, list)
	a.repeat(func(next, end *label) {
		a.emit(a.load(whole, cursor, 0), a.add(cursor, cursor, word))
		a.branch(whole, equal, 0, end)
		body(next)
	})
}

// find is each, up to the first string for which test does not jump to next. If there is none, it goes to otherwise.
func (a *assembler) find(cursor register, list operand, otherwise *label, test func(next *label)) {
	a.block(func(found *label) {
		a.each(cursor, list, func(next *label) {
			test(next)
			a.goTo(found)
		})
		a.goTo(otherwise)
	})
}

// call makes a system call.
func (a *assembler) call(c call, args ...operand) {
	for i, arg := range args {
		a.move(arg0+register(i), arg)
	}
	a.emit(a.syscall(a.numberOf(c)))
}

// try is call, and goes to failed after an error.
func (a *assembler) try(failed *label, c call, args ...operand) {
	a.call(c, args...)
	a.branch(result, less, 0, failed)
}

// routine runs code that is emitted only once for each name. If body jumps to no, the caller goes
// on at otherwise. Each routine keeps its return address in a slot of its own, so none may call itself.
func (a *assembler) routine(name string, otherwise *label, body func(no *label)) {
	if a.routines[name] == nil {
		start, back := new(label), returns+slot(len(a.routines)*word)
		if back >= endOfReturns {
			panic("the frame has no slot for the routine " + name)
		}
		a.routines[name] = start
		a.bodies = append(a.bodies, func() {
			a.mark(start)
			a.save(back, link)
			a.block(func(no *label) {
				body(no)
				a.move(link, back)
				a.advance(link, len(a.jump(always, result, result, 0))) // this passes over the jump to otherwise
				a.emit(a.jumpTo(link))
			})
			a.move(link, back)
			a.emit(a.jumpTo(link))
		})
	}
	a.block(func(after *label) {
		a.emitLater(func(int) []byte { return a.set(link, a.origin+int64(after.at)) })
		a.goTo(a.routines[name])
	})
	a.goTo(otherwise)
}

// procedure is a routine whose caller goes on in the same place, however it ends.
func (a *assembler) procedure(name string, body func(end *label)) {
	a.block(func(end *label) { a.routine(name, end, body) })
}

// assemble returns the executable.
func (a *assembler) assemble() ([]byte, error) {
	for i := 0; i < len(a.bodies); i++ { // a body may add more
		a.bodies[i]()
	}
	a.origin = a.aligned()
	for _, patch := range a.patches {
		patch()
	}
	return a.finish(a.elfMachine(), a.code)
}
