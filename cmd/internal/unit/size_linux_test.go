package unit

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// largeUnit has n variables, and n lines in which # is the line's number.
func largeUnit(n int, line string) string {
	var text strings.Builder
	text.WriteString("[Service]\nType=oneshot\n")
	for i := range n {
		text.WriteString(strings.ReplaceAll("Environment=V#=x\nExecStart="+line+"\n", "#", fmt.Sprint(i)))
	}
	return text.String()
}

func TestOnlyDifferentFlagsCountForTheLimit(t *testing.T) {
	for line, want := range map[string]string{
		"/bin/sh -c 'echo $V#'":                       "leaves $V299 to its program",
		"/bin/hermex run -m /dev/null --sh 'echo #'":  "drops these variables",
		"/bin/hermex run -m /dev/null /bin/echo #":    "drops these variables",
		"/bin/hermex run -m /dev/null --allow V# env": "more than 256 different sets of flags",
	} {
		if _, messages := wrap(t, "a", map[string]string{"a.service": largeUnit(300, line)}, Options{}); !strings.Contains(messages, want) {
			t.Errorf("%s: %.300s", line, messages)
		}
	}
}

// BenchmarkLargeUnit reports how the time grows for ten times the lines and the variables.
func BenchmarkLargeUnit(b *testing.B) {
	file := b.TempDir() + "/a.service"
	took := map[int]time.Duration{}
	for b.Loop() {
		for _, n := range []int{200, 2000} {
			if err := os.WriteFile(file, []byte(largeUnit(n, "/bin/sh -c 'echo $V# ${W#}'")), 0o644); err != nil {
				b.Fatal(err)
			}
			start := time.Now()
			if _, _, err := DropIn(file, Options{Launcher: "/opt/hermex", Flags: []string{"-m", os.DevNull}}); err != nil {
				b.Fatal(err)
			}
			took[n] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[2000])/float64(took[200]), "2000/200-lines")
}
