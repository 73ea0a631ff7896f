package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

var finding = regexp.MustCompile(`(?m)(\w+\.go:\d+):\d+: (.*?);`)

// TestBinary checks packages that import the real wrapper, under both drivers.
func TestBinary(t *testing.T) {
	// Only children read these, so go test would otherwise keep a stale result.
	for _, dir := range []string{".", "../../wrapper", "testdata/clean", "testdata/forgot", "testdata/prepare"} {
		if _, err := os.ReadDir(dir); err != nil {
			t.Fatal(err)
		}
	}

	t.Setenv("GOGC", strconv.Itoa(testkit.GCPercent))

	// Windows needs the suffix, and the other systems ignore it.
	bin := filepath.Join(t.TempDir(), "hermex-vet.exe")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-w", "-o", bin, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}

	drivers := []struct {
		name    string
		command []string
		status  int // with findings
	}{
		{"alone", []string{bin}, 3},
		{"vettool", []string{"go", "vet", "-vettool=" + bin}, 1},
	}
	cases := []struct {
		name string
		args []string
		want []string
	}{
		{"clean", []string{"./testdata/clean"}, nil},
		{"tests", []string{"-include-tests", "./testdata/clean"}, []string{
			"clean_test.go:5 exec.Command bypasses the hermex policy",
		}},
		{"forgot", []string{"./testdata/forgot"}, []string{
			"forgot.go:11 exec.Command bypasses the hermex policy",
			"forgot.go:14 Env is changed after the hermex policy was applied",
			"forgot.go:15 Env is changed after the hermex policy was applied",
		}},
	}
	for _, driver := range drivers {
		for _, tc := range cases {
			t.Run(driver.name+"/"+tc.name, func(t *testing.T) {
				if driver.name == "alone" && (!testkit.InCI() || tc.name != "forgot" && testkit.Racing()) {
					t.Skip("alone it analyses every dependency each time, so this runs only if CI is set, and just once with the race detector")
				}
				cmd := exec.CommandContext(t.Context(), driver.command[0], slices.Concat(driver.command[1:], tc.args)...)
				out, err := cmd.CombinedOutput()
				var got []string
				for _, m := range finding.FindAllStringSubmatch(string(out), -1) {
					got = append(got, strings.Join(m[1:], " "))
				}
				if !slices.Equal(got, tc.want) {
					t.Errorf("findings = %q, want %q\n%s", got, tc.want, out)
				}
				want := 0
				if tc.want != nil {
					want = driver.status
				}
				if status := cmd.ProcessState.ExitCode(); status != want {
					t.Errorf("exit status = %d (%v), want %d\n%s", status, err, want, out)
				}
			})
		}
	}

	t.Run("json", func(t *testing.T) {
		if !testkit.InCI() {
			t.Skip("alone it analyses every dependency each time, so this runs only if CI is set")
		}
		out, err := exec.CommandContext(t.Context(), bin, "-json", "./testdata/forgot").Output()
		if err != nil || !json.Valid(out) || !strings.Contains(string(out), `"category": "env"`) {
			t.Errorf("%v\n%s", err, out)
		}
	})
}
