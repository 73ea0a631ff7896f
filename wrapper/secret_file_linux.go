package wrapper

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// checkSecretFile is the plan's part of as = "file". With ownFile the source can serve if no file may be made in memory.
func checkSecretFile(ownFile bool) error {
	if _, err := os.Readlink("/proc/self"); err != nil {
		return fault.New(`mount /proc, or do without as = "file"`, "the child reads such a file through /proc, which is not mounted")
	}
	if !ownFile && !memoryFileAllowed() {
		return fault.New("allow it in the unit's SystemCallFilter=, or give the secret in a regular file", "a system call filter forbids memfd_create")
	}
	return nil
}

// publish puts a secret in a file in memory, and returns the path by which the child's tree reads it.
//
// The path leads through the process that holds the file, so a grandchild needs no descriptor of
// its own. That is this process where the child can look into it, since the child may close its
// descriptors, as ssh does. Otherwise it is the child.
func (p *plan) publish(name string, h *holdings) (path string, err error) {
	var fd int
	if memoryFileAllowed() {
		content, _ := p.forChild(name)
		if fd, err = memoryFile("secret", []byte(content)); err == nil {
			_ = unix.Fchmod(fd, 0o400) // ssh refuses a key that looks readable to others, though /proc lets none in
		}
	} else if from, missing := p.originOf(p.profile.Secrets[name]); missing != nil {
		return "", missing
	} else {
		fd, err = unix.Open(from.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return "", fault.New("check the limits on descriptors and file size", "cannot hold it in a file: %v", err)
	}
	const outOfTheWay = 100 // of a script's own redirections, and of bash's, which count down from 63
	if high, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, outOfTheWay); err == nil {
		unix.Close(fd)
		fd = high
	}
	h.undo = append(h.undo, func() error { return unix.Close(fd) })

	holder, _ := os.Readlink("/proc/self") // as this /proc numbers it
	dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
	switch {
	case p.way != way.InPlace && p.Shield == 0 && dumpable == 1:
		return "/proc/" + holder + "/fd/" + strconv.Itoa(fd), nil
	case p.way == way.InPlace:
	case holder == strconv.Itoa(os.Getpid()):
		holder = child.PID
	default:
		holder = "self" // this /proc is another namespace's, and the child's number there is not known yet
	}
	p.supply.fds = append(p.supply.fds, fd)
	return "/proc/" + holder + "/fd/" + strconv.Itoa(fd), nil
}
