package hold

import (
	"context"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

func (t *taker) startProxy(ctx context.Context, needs Needs, listener Listener) error {
	proxy, err := standin.Start(needs.Proxy, needs.Order, listener.Request, func() {
		listener.Warn(fault.New("see what has ended it, and start again", "%s has ended, so the child's requests fail from now on", standin.Program))
	})
	if err != nil {
		return err
	}
	answer, _, err := proxy.Await(ctx)
	t.Address, t.undo = answer.Address, append(t.undo, proxy.Stop)
	for _, warning := range answer.Warnings {
		t.Warnings.Add(warning.Hint, "%s", warning.Message)
	}
	return err
}

func (t *taker) takeFiles(needs Needs) (err error) {
	const hint = "check the limits on descriptors and file size"
	t.Paths = map[string]string{}
	for _, file := range needs.Files {
		fd, err := t.keep(inMemory([]byte(file.Content), file.Origin))
		if err != nil {
			return fault.New(hint, "cannot hold secret %s in a file: %v", fault.Name(file.Name), err)
		}
		holder, isChild := chooseHolder(needs)
		if t.Paths[file.Name] = "/proc/" + holder + "/fd/" + strconv.Itoa(fd); isChild {
			t.FDs = append(t.FDs, fd)
		}
	}
	for _, secret := range needs.Extra {
		var fd int
		if secret.Use(func(data []byte) { fd, err = t.keep(inMemory(data, "")) }); err != nil {
			return fault.New(hint, "cannot hold one of the request's SecretFiles in a file: %v", err)
		}
		t.Extra = append(t.Extra, fd)
	}
	return nil
}

func inMemory(content []byte, origin string) (fd int, err error) {
	if err = osfile.CheckMemory(); err == osfile.ErrNoMemoryFile && origin != "" {
		return unix.Open(origin, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	} else if err != nil {
		return 0, err
	}
	if fd, err = osfile.InMemory("secret", content); err == nil {
		_ = unix.Fchmod(fd, 0o400) // ssh refuses a key that looks readable to others, though /proc lets none in
	}
	return fd, err
}

// keep holds a descriptor until the release, and returns its new number.
func (t *taker) keep(fd int, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	const outOfTheWay = 100 // of a script's own redirections, and of bash's, which count down from 63
	if high, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, outOfTheWay); err == nil {
		unix.Close(fd)
		fd = high
	}
	t.undo = append(t.undo, func() error { return unix.Close(fd) })
	return fd, nil
}

// chooseHolder names the process in /proc through which the child's tree reads a file, so that a
// grandchild needs no descriptor of its own. That is this process where the child can look into it,
// since the child may close its descriptors, as ssh does. Otherwise it is the child.
func chooseHolder(needs Needs) (name string, isChild bool) {
	self, _ := os.Readlink("/proc/self") // as this /proc numbers it
	switch dumpable, _ := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); {
	case needs.InPlace:
		return self, true
	case !needs.Shielded && dumpable == 1:
		return self, false
	case self == strconv.Itoa(os.Getpid()):
		return child.PID, true
	}
	return "self", true // this /proc is another namespace's, and the child's number there is not known yet
}
