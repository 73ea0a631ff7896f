package hold

import (
	"context"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// mainNetwork opens the namespace of the keeper of a service's main process, which may only just have started. It returns 0 if there is none.
// The main process is hermex, above its keeper, unless PIDFile= names a program below that.
func mainNetwork(ctx context.Context, pid int) int {
	const patience, again = 5 * time.Second, 10 * time.Millisecond
	// Under ProtectProc=, a process is not in /proc until systemd has made it the service's user.
	lives := func() bool { return pid > 0 && unix.Kill(pid, 0) != unix.ESRCH }
	for end := time.Now().Add(patience); time.Now().Before(end) && ctx.Err() == nil && lives(); time.Sleep(again) {
		for _, process := range supervise.Relatives(pid) {
			if name, _ := os.ReadFile("/proc/" + process + "/comm"); string(name) != keeper.Stage+"\n" {
				continue
			}
			// A keeper starts out in the host's.
			if fd, err := unix.Open("/proc/"+process+"/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
				if !osfile.Same("/proc/self/fd/"+strconv.Itoa(fd), "/proc/self/ns/net") {
					return fd
				}
				unix.Close(fd)
			}
		}
	}
	return 0
}
