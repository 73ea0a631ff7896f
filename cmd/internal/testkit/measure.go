package testkit

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Median sorts the times.
func Median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// PeakMiB is the most memory that a running process has held.
func PeakMiB(t testing.TB, pid int) float64 {
	t.Helper()
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		t.Fatal("the peak memory is not known")
	}
	kiB, _ := strconv.Atoi(string(found[1]))
	return float64(kiB) / 1024
}
