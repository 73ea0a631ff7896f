package stub

// A register is one that the program names. Each architecture maps them to its own.
type register int

const (
	// A system call may overwrite these, and so may a routine.
	result register = iota // of the last system call
	arg0
	arg1
	arg2
	arg3
	arg4
	arg5
	scratch // the assembler's own
	link    // where a routine returns to

	// These keep their values across a system call.
	item   // a place in a list
	whole  // the start of the string at hand
	text   // a place in that string
	sought // a string to look for
	number
	frame // the start of the program's writable memory
	stack // only ever read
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

// A machine encodes instructions. An encoding's length never depends on a value or a distance.
// An offset is from 0 to 4095, and for a word it is a multiple of 8.
type machine interface {
	elfMachine() uint16
	modeOffset() int // of st_mode in a struct stat
	numberOf(c call) int64

	set(to register, value int64) []byte                      // to = value, which fits 32 bits with its sign
	add(to, from register, value int) []byte                  // to = from + value, which is below 4096 either way
	sum(to, with register) []byte                             // to += with
	multiply(to, by register) []byte                          // to *= by
	load(to, address register, offset int) []byte             // to = the word at address + offset
	loadByte(to, address register, offset int) []byte         // to = the byte there
	store(address register, offset int, from register) []byte // the word at address + offset = from
	syscall(number int64) []byte                              // result = that call with arg0, …, arg5
	jump(c condition, a, b register, by int) []byte           // by counts from the start of this encoding
	jumpTo(address register) []byte
}
