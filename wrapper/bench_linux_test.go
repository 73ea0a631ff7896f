package wrapper_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
)

// BenchmarkCommand takes turns between the library and plain os/exec with the same Env, and
// reports the ratio of their medians. The caller has 50 variables.
func BenchmarkCommand(b *testing.B) {
	for _, open := range []int{0, 10_000} { // the table of descriptors never shrinks again
		b.Run(fmt.Sprint("descriptors=", open), func(b *testing.B) {
			for range open {
				f, err := os.Open(os.DevNull)
				if err != nil {
					b.Skip("this process may not have that many descriptors")
				}
				defer f.Close()
			}
			takeTurns(b)
		})
	}
}

func takeTurns(b *testing.B) {
	need(b, "true")
	for i := len(os.Environ()); i < 50; i++ {
		b.Setenv(fmt.Sprint("VARIABLE_", i), "value")
	}
	env := []string{"LC_ALL=C", "PATH=" + hostPath}
	variants := []func() error{
		func() error { return wrapper.Command(b.Context(), "true").Run() },
		func() error {
			cmd := exec.CommandContext(b.Context(), "true")
			cmd.Env = env
			return cmd.Run()
		},
	}
	var times [2][]time.Duration
	for round := 0; b.Loop(); round++ {
		for turn := range variants {
			i, start := (round+turn)%2, time.Now()
			if err := variants[i](); err != nil {
				b.Fatal(err)
			}
			times[i] = append(times[i], time.Since(start))
		}
	}
	median := func(d []time.Duration) float64 { slices.Sort(d); return float64(d[len(d)/2]) }
	b.ReportMetric(median(times[0])/median(times[1]), "x-os/exec")
}

func BenchmarkRun(b *testing.B) {
	w := open(b, nil, "agent")
	for b.Loop() {
		run(b, w, wrapper.Request{Argv: []string{"true"}})
	}
}

func BenchmarkCheckManifest(b *testing.B) {
	for _, profiles := range []int{200, 2000} {
		m := chain(b, profiles)
		b.Run(fmt.Sprint("profiles=", profiles), func(b *testing.B) {
			for b.Loop() {
				wrapper.CheckManifest(m)
			}
		})
	}
}

// BenchmarkCaptureGiB reports this process's peak memory while a child writes 1 GiB.
func BenchmarkCaptureGiB(b *testing.B) {
	const resetPeak = "5"
	if err := os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0); err != nil {
		b.Fatal(err)
	}
	b.SetBytes(1 << 30)
	for b.Loop() {
		result := run(b, open(b, nil), wrapper.Request{Argv: []string{"head", "-c", "1G", "/dev/zero"}})
		if int64(len(result.Stdout))+result.StdoutCut != 1<<30 {
			b.Fatalf("%d kept, %d cut", len(result.Stdout), result.StdoutCut)
		}
	}
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	kib, err := strconv.ParseFloat(strings.Fields(peak)[0], 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(kib/1024, "peak-MiB")
}
