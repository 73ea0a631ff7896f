//go:build unix

package services

import (
	"os"
	"syscall"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

// lock keeps one run from pruning what another has just written. It is on a folder that is there anyway, and ends with the process.
func lock(root unit.Root) (*os.File, error) {
	f, err := os.Open(root.Host("/etc"))
	if err != nil {
		return nil, cli.Errorf("name the folder that holds the system's etc and usr", "%v", err)
	}
	if syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		f.Close()
		return nil, cli.Errorf("wait until it has ended", "another `hermex services` is at work, or something else holds a lock on /etc")
	}
	return f, nil
}
