package stub

// A register is one that the program names. Each architecture maps them to its own.
type register int

const (
	result register = iota // of the last system call
	arg0
	arg1
	arg2
	arg3
	// System calls leave the rest alone.
	argv
	cursor
	limit
	status
	frame
	stack // only ever read
)

// A call is a system call. Each architecture maps them to its numbers.
type call int

const (
	sysChdir call = iota
	sysClose
	sysCloseRange
	sysExecve
	sysExit
	sysFaccessat
	sysFcntl
	sysFstatat
	sysOpenat
	sysPrlimit
	sysSigaction
	sysWrite
)

// A condition compares two registers as signed numbers.
type condition int

const (
	always condition = iota
	equal
	notEqual
	less
	greater
)

// A machine encodes instructions. An encoding's length never depends on a jump's distance.
type machine interface {
	elfMachine() uint16
	set(to register, value int64) []byte            // to = value, which fits 32 bits with its sign
	add(to, from register, value int) []byte        // to = from + value, which is below 4096 either way
	load(to, address register, offset int) []byte   // to = *(address + offset), which is below 256 either way
	store(address register, from register) []byte   // *address = from
	syscall(c call) []byte                          // result = c(arg0, arg1, arg2, arg3)
	jump(c condition, a, b register, by int) []byte // by counts from the start of this encoding
}

// A label is a place in the code.
type label struct{ at int }

// An assembler collects instructions and resolves jumps.
type assembler struct {
	machine
	code    []byte
	patches []func()
}

func (a *assembler) emit(instructions ...[]byte) {
	for _, instruction := range instructions {
		a.code = append(a.code, instruction...)
	}
}

// mark places l at the next instruction.
func (a *assembler) mark(l *label) *label {
	l.at = len(a.code)
	return l
}

func (a *assembler) here() *label { return a.mark(new(label)) }

// branch jumps to l if x compares to y that way.
func (a *assembler) branch(x register, c condition, y register, l *label) {
	at := len(a.code)
	a.emit(a.jump(c, x, y, 0))
	a.patches = append(a.patches, func() { copy(a.code[at:], a.jump(c, x, y, l.at-at)) })
}

// branchOn is branch against a constant. It overwrites arg3.
func (a *assembler) branchOn(x register, c condition, value int64, l *label) {
	a.emit(a.set(arg3, value))
	a.branch(x, c, arg3, l)
}

func (a *assembler) goTo(l *label) { a.branch(result, always, result, l) }

// call makes a system call. An argument is a register or a constant.
func (a *assembler) call(c call, args ...any) {
	for i, arg := range args {
		switch to := arg0 + register(i); v := arg.(type) {
		case register:
			a.emit(a.add(to, v, 0))
		case int:
			a.emit(a.set(to, int64(v)))
		case int64:
			a.emit(a.set(to, v))
		}
	}
	a.emit(a.syscall(c))
}

func (a *assembler) assemble() []byte {
	for _, patch := range a.patches {
		patch()
	}
	return a.code
}
