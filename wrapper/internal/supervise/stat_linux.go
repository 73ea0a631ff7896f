package supervise

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"
)

// A stat is the fields of /proc/PID/stat, numbered as in proc_pid_stat(5). It is nil if that cannot be read.
type stat []string

const (
	nameField      = 2
	stateField     = 3
	parentField    = 4
	sessionField   = 6
	threadsField   = 20
	codeStartField = 26
	ignoredField   = 33
	argStartField  = 48
	envStartField  = 50
)

func readStat(dir string) stat { return parseStat(readFile(dir + "/stat")) }

func parseStat(text string) stat {
	// The name is in brackets, and may hold anything.
	opening, closing := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if opening < 0 || closing < opening {
		return nil
	}
	return append(stat{"", text[:opening], text[opening+1 : closing]}, strings.Fields(text[closing+1:])...)
}

var knownStat atomic.Pointer[stat]

// ownStat is for the fields that never change. It does not remember a failure, which may pass.
func ownStat() (stat, error) {
	if s := knownStat.Load(); s != nil {
		return *s, nil
	}
	text, err := os.ReadFile("/proc/self/stat")
	s := parseStat(string(text))
	if s != nil {
		knownStat.Store(&s)
	}
	return s, err
}

func (s stat) number(field int) uintptr {
	if field >= len(s) {
		return 0
	}
	n, _ := strconv.ParseUint(s[field], 10, 64)
	return uintptr(n)
}

func (s stat) code() (start, end uintptr) {
	return s.number(codeStartField), s.number(codeStartField + 1)
}

// arguments and environ return the memory that the files cmdline and environ show. They are for this process's own stat.
func (s stat) arguments() []byte { return s.memory(argStartField) }
func (s stat) environ() []byte   { return s.memory(envStartField) }

func (s stat) memory(startField int) []byte {
	start, end := s.number(startField), s.number(startField+1)
	if start == 0 || end <= start {
		return nil
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&start)), end-start) // it is the first stack, which Go does not manage
}

// WipeEnviron zeroes the memory that /proc/PID/environ shows, which os.Clearenv leaves as it was.
func WipeEnviron() {
	own, _ := ownStat() // without /proc nothing shows it
	clear(own.environ())
}

// readFile returns "" for what cannot be read.
func readFile(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
