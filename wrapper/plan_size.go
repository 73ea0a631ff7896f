package wrapper

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// checkSize refuses what Linux would, so that the error can name the variable: the kernel says only E2BIG.
func checkSize(args, env []string) error {
	if runtime.GOOS != "linux" {
		return nil
	}
	const pointer = 8
	longest, total := 32*os.Getpagesize(), 0
	for _, list := range [][]string{args, env} {
		for _, text := range list {
			if len(text) >= longest {
				return tooLarge(args, env)
			}
			total += len(text) + 1 + pointer
		}
	}
	if total > longest && total > argumentSpace() {
		return tooLarge(args, env)
	}
	return nil
}

func tooLarge(args, env []string) error {
	all := slices.Concat(args, env)
	largest := 0
	for i, text := range all {
		if len(text) > len(all[largest]) {
			largest = i
		}
	}
	what := "argument " + strconv.Itoa(largest)
	if largest >= len(args) {
		name, _, _ := strings.Cut(all[largest], "=")
		what = "variable " + fault.Name(name)
	}
	return fault.New("pass large data in a file or on standard input",
		"the arguments and environment are too large for exec; the largest is %s, at %d bytes", what, len(all[largest]))
}
