package wrapper

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/loop"
)

// checkLoop stops a wrapper whose program keeps starting it again, as a version manager's shim does.
func (p *plan) checkLoop() error {
	if !p.launchesWrapper() || !p.search().Reaches(filepath.Base(p.manifest.File)) && !lookup.IsWrapper(p.Path) {
		return nil
	}
	var limit unix.Rlimit
	var now unix.Timespec
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) != nil || unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil || limit.Max != unix.RLIM_INFINITY {
		return nil
	}
	var looping bool
	if p.mark, looping = loop.Next(limit.Cur, uint64(now.Sec)); looping {
		return loop.Refusal(p.manifest.File, fault.Name(p.Path))
	}
	return nil
}

func (p *plan) leaveMark() {
	if p.mark != 0 {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: p.mark, Max: unix.RLIM_INFINITY}) // without it a loop only goes unnoticed
	}
}
