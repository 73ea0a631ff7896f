package plan

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
)

// checkSize refuses what Linux would, so that the error can name the variable: the kernel says only E2BIG.
func checkSize(args, env []string) error {
	const pointer = 8
	longest, total := 32*os.Getpagesize(), 0
	for _, list := range [][]string{args, env} {
		for _, text := range list {
			if len(text) >= longest {
				return diagnose.TooLarge(args, env)
			}
			total += len(text) + 1 + pointer
		}
	}
	if total > longest && total > argumentSpace() {
		return diagnose.TooLarge(args, env)
	}
	return nil
}

// argumentSpace is what exec takes in all: a quarter of the stack, up to 6 MiB.
func argumentSpace() int {
	stack := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_STACK, &stack)
	return int(min(stack.Cur/4, 6<<20))
}
