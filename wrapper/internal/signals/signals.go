// Package signals converts between the names and numbers of signals.
package signals

import (
	"slices"
	"strconv"
	"strings"
)

// Linux's real-time signals, as the C library numbers them: it keeps two lower ones for itself.
const rtMin, rtMax = 34, 64

// Names lists the signals that a program can ignore, without SIG.
func Names() []string {
	return strings.Fields(`HUP INT QUIT PIPE ALRM TERM USR1 USR2 CHLD TSTP TTIN TTOU XCPU XFSZ WINCH
		ILL TRAP ABRT BUS FPE SEGV STKFLT CONT URG VTALRM PROF IO PWR SYS RTMIN RTMAX`)
}

// Ignorable takes a signal as kill(1) does, by name or number, and returns its name without SIG.
func Ignorable(written string) (name string, ok bool) {
	name = strings.TrimPrefix(strings.ToUpper(written), "SIG")
	if n, err := strconv.Atoi(name); err == nil && n >= rtMin {
		name = "RTMIN+" + strconv.Itoa(n-rtMin)
	} else if err == nil {
		name = nameOf(n)
	}
	return name, realTime(name) != 0 || slices.Contains(Names(), name)
}

// realTime returns the number of a name such as RTMIN+3, or 0.
func realTime(name string) int {
	base, sign := rtMin, "+"
	offset, found := strings.CutPrefix(name, "RTMIN")
	if !found {
		base, sign = rtMax, "-"
		offset, found = strings.CutPrefix(name, "RTMAX")
	}
	if found && offset == "" {
		return base
	}
	n, err := strconv.Atoi(offset)
	if !found || err != nil || !strings.HasPrefix(offset, sign) || n < rtMin-base || n > rtMax-base {
		return 0
	}
	return base + n
}
