package launch

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/loop"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// noDeputyKeeper is empty, since a deputy forks its keeper itself.
const noDeputyKeeper = ""

// canBecome reports whether this process can take the profile's view without a fork.
func canBecome(p *profile.Profile, _ bool) bool {
	return !profile.HasView(p) || shield.Has(shield.SysAdmin) || canUseTrampoline()
}

// becomeInput makes a secret this process's own standard input. A pipe would need a writer to stay.
func becomeInput(secret *source.Secret, set source.Set) error {
	file, err := chooseInputFile(set)
	if err != nil {
		return err
	}
	var fd int
	if file != "" {
		fd, err = unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	} else {
		secret.Use(func(data []byte) { fd, err = osfile.InMemory("stdin", data) })
	}
	if err == nil {
		defer unix.Close(fd)
		err = unix.Dup3(fd, 0, 0)
	}
	if err != nil {
		return fault.New("check the limits on descriptors and file size", "cannot put the secret on standard input: %v", err)
	}
	return nil
}

// nextMark stops a wrapper whose program keeps starting it again, as a version manager's shim does.
func nextMark(p *plan.Plan, wrapper string) (uint64, error) {
	search, program := p.Search(), p.Spec().Path
	if !search.Reaches(filepath.Base(wrapper)) && !lookup.IsWrapper(program) {
		return 0, nil
	}
	var limit unix.Rlimit
	var now unix.Timespec
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) != nil || unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil || limit.Max != unix.RLIM_INFINITY {
		return 0, nil
	}
	mark, looping := loop.Next(limit.Cur, uint64(now.Sec))
	if looping {
		return 0, loop.Refusal(wrapper, fault.Name(program))
	}
	return mark, nil
}

func leaveMark(mark uint64) {
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: unix.RLIM_INFINITY}) // without it a loop only goes unnoticed
}

// holdsLock knows flock(2) and both kinds of fcntl lock. Only /proc tells without changing the lock.
func holdsLock(fd int) bool {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT == unix.S_IFIFO || info.Mode&unix.S_IFMT == unix.S_IFSOCK {
		return false // nobody locks those, and /proc is slow
	}
	text, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(fd))
	return strings.Contains(string(text), "\nlock:")
}

// stderrIsJournal takes the value of JOURNAL_STREAM.
func stderrIsJournal(stream string) bool {
	var info unix.Stat_t
	//nolint:unconvert // Dev is narrower on some machines
	return stream != "" && unix.Fstat(2, &info) == nil && stream == strconv.FormatUint(uint64(info.Dev), 10)+":"+strconv.FormatUint(info.Ino, 10)
}
