// Package mention finds the descriptors that a command line or a variable speaks of.
package mention

import (
	"strconv"
	"strings"
)

// A number after one of these is a descriptor: a shell's <(…), gpg's --status-fd=3, openssl's -pass fd:3.
var (
	Paths   = []string{"/dev/fd/", "/proc/self/fd/"}
	Options = []string{"-fd=", "fd:"}
)

// OptionEnd ends an option whose next argument is a descriptor, as in --passphrase-fd 3.
const OptionEnd = "-fd"

// NameEnd ends the name of a variable whose value is a descriptor, as NODE_CHANNEL_FD and BASH_XTRACEFD do.
const NameEnd = "FD"

// Jobserver is followed by two descriptors in MAKEFLAGS and its kin, with a comma between them.
var Jobserver = []string{"--jobserver-auth=", "--jobserver-fds="}

// InArguments may return a number that is no descriptor.
func InArguments(args []string) (fds []int) {
	for i, arg := range args {
		fds = after(after(fds, arg, Paths), arg, Options)
		if i > 0 && strings.HasSuffix(args[i-1], OptionEnd) {
			fds = whole(fds, arg)
		}
	}
	return fds
}

// InVariable is InArguments for a variable.
func InVariable(name, value string) (fds []int) {
	if strings.HasSuffix(name, NameEnd) {
		fds = whole(fds, value)
	}
	for _, prefix := range Jobserver {
		for _, rest, found := strings.Cut(value, prefix); found; _, rest, found = strings.Cut(rest, prefix) {
			if read, more, ok := number(rest); ok && strings.HasPrefix(more, ",") {
				fds = leading(append(fds, read), more[1:])
			}
		}
	}
	return after(fds, value, Paths)
}

func after(fds []int, text string, prefixes []string) []int {
	for _, prefix := range prefixes {
		for _, rest, found := strings.Cut(text, prefix); found; _, rest, found = strings.Cut(rest, prefix) {
			fds = leading(fds, rest)
		}
	}
	return fds
}

func leading(fds []int, text string) []int {
	if n, _, ok := number(text); ok {
		return append(fds, n)
	}
	return fds
}

func whole(fds []int, text string) []int {
	if n, rest, ok := number(text); ok && rest == "" {
		return append(fds, n)
	}
	return fds
}

// number reads the digits that text starts with, if they could be a descriptor.
func number(text string) (n int, rest string, ok bool) {
	const mostDigits = 9
	rest = strings.TrimLeft(text, "0123456789")
	digits := text[:len(text)-len(rest)]
	n, err := strconv.Atoi(digits)
	return n, rest, err == nil && len(digits) <= mostDigits
}
