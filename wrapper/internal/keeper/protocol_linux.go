package keeper

import (
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
)

// Self is the running executable, even after its file was replaced.
const Self = "/proc/self/exe"

// The roles, each given as the whole argv. None says "hermex", so pkill hermex finds the supervisor alone.
const (
	Plain     = "(keeper)"
	Witnessed = "(keeper+)" // shares the child's process group, and watches which signals arrive there
	stage     = "(stage)"
)

// Variable holds the descriptor of the keeper's socket. The stage's socket is the next one.
const Variable = "HERMEX_KEEPER_FD"

// A Kind says what a message means.
type Kind byte

// From the supervisor, with a signal's number where one is needed.
const (
	Signal    Kind = iota + 1 // send it to the child
	Forward                   // the same, unless it reached the child by itself
	Terminate                 // TERM to the tree
	Kill                      // KILL to the tree, until it is gone
	Wake                      // the supervisor is about to stop; continue it with the child, or after this many ticks
)

// Tick is the unit of [Wake], in nanoseconds.
const Tick = 100_000_000

// From the keeper, which closes the socket when the tree is gone, and from the stage.
const (
	Started Kind = iota + 16 // the child's pid
	NoFork                   // an errno
	Stopped                  // the signal that stopped the child
	Exited                   // the child's wait status
)

// A Message is a kind and a number. The stage sends one only on failure: a step and an errno.
type Message [5]byte

// NewMessage encodes a message.
func NewMessage(kind Kind, n int) Message {
	return Message{byte(kind), byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)}
}

// Kind decodes the kind.
func (m Message) Kind() Kind { return Kind(m[0]) }

// Number decodes the number.
func (m Message) Number() int { return int(m[1]) | int(m[2])<<8 | int(m[3])<<16 | int(m[4])<<24 }

func send(fd int, kind Kind, n int) {
	m := NewMessage(kind, n)
	_, _ = syscall.SendmsgN(fd, m[:], nil, nil, syscall.MSG_NOSIGNAL) // a dead supervisor shows on reading
}

func errno(err error) int {
	number, _ := err.(syscall.Errno) //nolint:errorlint // it comes straight from a system call
	return int(number)
}

// specEnd closes a spec, so that a supervisor that dies halfway starts nothing.
const specEnd = "."

// EncodeSpec writes NUL-ended fields, each tagged by its first byte.
func EncodeSpec(spec *child.Spec) []byte {
	var out []byte
	add := func(tag byte, texts ...string) {
		for _, text := range texts {
			out = append(append(append(out, tag), text...), 0)
		}
	}
	add('p', spec.Path)
	add('a', spec.Args...)
	add('e', spec.Env...)
	add('d', spec.Dir)
	add('s', Itoa(spec.Shield))
	for _, fd := range spec.KeepFD {
		add('k', Itoa(fd))
	}
	for _, signal := range spec.Ignore {
		add('i', Itoa(signal))
	}
	return append(out, specEnd...)
}

func decodeSpec(data string) (spec child.Spec, whole bool) {
	for {
		field, rest, found := cut(data, 0)
		if !found || field == "" {
			return spec, data == specEnd
		}
		text := field[1:]
		n, _ := descriptors.Number(text)
		switch field[0] {
		case 'p':
			spec.Path = text
		case 'a':
			spec.Args = append(spec.Args, text)
		case 'e':
			spec.Env = append(spec.Env, text)
		case 'd':
			spec.Dir = text
		case 's':
			spec.Shield = n
		case 'k':
			spec.KeepFD = append(spec.KeepFD, n)
		case 'i':
			spec.Ignore = append(spec.Ignore, n)
		}
		data = rest
	}
}

func cut(text string, separator byte) (before, after string, found bool) {
	for i := range len(text) {
		if text[i] == separator {
			return text[:i], text[i+1:], true
		}
	}
	return text, "", false
}

// Itoa is strconv's, for a number that is not negative.
func Itoa(n int) string {
	digit := string(rune('0' + n%10))
	if n < 10 {
		return digit
	}
	return Itoa(n/10) + digit
}

func readAll(fd int) string {
	var all []byte
	var buffer [4096]byte
	for {
		n, err := syscall.Read(fd, buffer[:])
		if n > 0 {
			all = append(all, buffer[:n]...)
		} else if err != syscall.EINTR {
			return string(all)
		}
	}
}

func readFile(path string) (text string, ok bool) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", false
	}
	defer syscall.Close(fd)
	return readAll(fd), true
}
