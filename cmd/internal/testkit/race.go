package testkit

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
)

// raceReports is the folder in which the built programs leave what the race detector finds.
var raceReports = filepath.Join(os.TempDir(), "hermex-races-"+rand.Text())

// Run is m.Run for a TestMain that builds programs. It also fails if one of them had a data race.
func Run(m interface{ Run() int }) int {
	// Some tests start a program as another user, who must be able to report too.
	if err := errors.Join(os.Mkdir(raceReports, 0o700), os.Chmod(raceReports, 0o777|os.ModeSticky)); err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(raceReports)
	catchIgnored()
	status := m.Run()
	reports, err := os.ReadDir(raceReports)
	if err == nil && len(reports) > 0 {
		// One race is usually met by every process, so the first report stands for the others.
		first, _ := os.ReadFile(filepath.Join(raceReports, reports[0].Name()))
		err = fmt.Errorf("%sFAIL: %d of the processes that the tests started had a data race", first, len(reports))
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return status
}

// Racing reports whether programs are to be built with the race detector. They are if the
// test was, unless there are benchmarks to run, which would then measure the detector.
func Racing() bool {
	if !flag.Parsed() {
		flag.Parse() // TestMain builds before m.Run has parsed the flags
	}
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) &&
		flag.Lookup("test.bench").Value.String() == ""
}

// buildWithDetector links the detector's options into the program, since GORACE would not reach
// a keeper and would show in a child's environment. Reports go to files, because hermex execs or
// exits with its child's status, and the second of sleep before each exit is left out.
func buildWithDetector(ldflags string, args []string) error {
	dir, err := os.MkdirTemp("", "hermex-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options := fmt.Sprintf("atexit_sleep_ms=0 log_path='%s/report'", raceReports)
	source := filepath.Join(dir, "options.c")
	if err := os.WriteFile(source, fmt.Appendf(nil, "const char *race_options(void) { return %q; }\n", options), 0o644); err != nil {
		return err
	}
	// Go's copy of the detector defines the hook as a strong symbol, so only the linker can replace it.
	// Go's own test for -no-pie fails with these flags, so that one is given too.
	ldflags += fmt.Sprintf(` -linkmode=external -extldflags "-no-pie '%s' -Wl,--defsym=__tsan_default_options=race_options"`, source)
	return goCommand("1", append([]string{"build", "-race", "-ldflags", ldflags}, args...))
}
