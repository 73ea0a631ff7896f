package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// BenchmarkDecide grows the variables, the rules, and both at once. Half of the rules are patterns.
func BenchmarkDecide(b *testing.B) {
	for _, grow := range []string{"variables", "rules", "both"} {
		for _, n := range []int{100, 1000, 10000} {
			variables, ruleCount := n, n
			switch grow {
			case "variables":
				ruleCount = 100
			case "rules":
				variables = 100
			}
			var p Profile
			var in Input
			for i := range variables {
				in.Environ = append(in.Environ, fmt.Sprintf("APP%d_NAME=value", i))
			}
			for i := range ruleCount {
				p.Allow = append(p.Allow, Rule{Pattern: fmt.Sprintf([]string{"APP%d_NAME", "APP%d_*"}[i%2], i)})
			}
			b.Run(fmt.Sprintf("%s=%d", grow, n), func(b *testing.B) {
				for b.Loop() {
					Decide(&p, in)
				}
			})
		}
	}
}

// BenchmarkValue searches the longest value that Linux allows, made of text that each check must stop at.
func BenchmarkValue(b *testing.B) {
	for name, unit := range map[string]string{"path": "/some/folder", "fields": "ab=1 ", "urls": "https://h:1/?ab=1 "} {
		value := strings.Repeat(unit, 128<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(value)))
			for b.Loop() {
				holdsSecret("X", value)
			}
		})
	}
}

// BenchmarkGuards reports the worst growth in time for a value of 16 times the length. Quadratic work would give 256, and fails it.
func BenchmarkGuards(b *testing.B) {
	fastest := func(unit, end string, size int) time.Duration {
		v := variable{"CFLAGS", strings.Repeat(unit, size/len(unit)) + end}
		best := time.Hour
		for range 5 {
			start := time.Now()
			holdsSecret(v.name, v.value)
			secretName(v.value, "")
			requested(rules("*"), v)
			best = min(best, time.Since(start))
		}
		return best
	}
	var worst float64
	for b.Loop() {
		for _, unit := range []string{"a", " ", `"`, "=", "ab=", "ab= ", `ab="`, ": ", "--ab ", "://", "a://h:1/", "a://h?ab=1&", "@", "/:@", "Basic ", "sk-", "eyJ", "-O2 "} {
			for _, end := range []string{"", "/@x"} {
				small, large := fastest(unit, end, 4<<10), fastest(unit, end, 64<<10)
				slow := func() bool { return large > 100*small && large > 50*time.Millisecond }
				for again := 0; again < 10 && slow(); again++ { // a busy machine can hold up one measurement, and not ten in a row
					large = min(large, fastest(unit, end, 64<<10))
				}
				if slow() {
					b.Errorf("%q: %v for 4 KiB and %v for 64 KiB", unit, small, large)
				}
				worst = max(worst, float64(large)/float64(small))
			}
		}
	}
	b.ReportMetric(worst, "times-as-long")
}
