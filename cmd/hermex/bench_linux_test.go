package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

var baseline = flag.String("baseline", "", "another hermex for BenchmarkStart to compare with")

type contender struct {
	name   string
	argv   []string
	times  []time.Duration
	faults int64
}

func (c *contender) median() float64 {
	slices.Sort(c.times)
	return float64(c.times[len(c.times)/2])
}

// contenders builds each way to start true(1). The first three are the yardsticks.
func contenders(b *testing.B) []*contender {
	dir, target, hermex := b.TempDir(), testkit.Need(b, "true"), filepath.Join(bin, "hermex")
	manifest := fmt.Sprintf("path = [%q]\nrequire = ['true']\n[profiles.backup]\nuse = ['tls']\nallow = ['HOME', 'RESTIC_*']\n", filepath.Dir(target))
	script := fmt.Sprintf("#!%s -e\nexport PATH=/usr/bin LC_ALL=C\nexec -a \"$0\" %s \"$@\"\n", testkit.Need(b, "bash"), target)
	source, _ := os.Getwd()
	for _, err := range []error{
		os.WriteFile(dir+"/m.toml", []byte(manifest), 0o644),
		os.WriteFile(dir+"/bash", []byte(script), 0o755),
		os.WriteFile(dir+"/overlay.json", fmt.Appendf(nil, `{"Replace": {"%s/idle.go": "%[1]s/testdata/peers/idle.go"}}`, source), 0o644),
		testkit.Go("build", "-o", dir, "./testdata/peers/goexec", "./testdata/peers/imports"),
		testkit.Go("build", "-o", dir+"/idle", "-overlay", dir+"/overlay.json", "."),
		// As an installer does. What the linker has just written lies in smaller pages, and starts slower.
		command("sh", append([]string{"-ec", `for f; do cp "$f" "$f.new"; mv "$f.new" "$f"; done`, "sh"}, hermex, dir+"/goexec", dir+"/imports", dir+"/idle")...).Run(),
		exec.Command(testkit.Need(b, "cc"), "-O2", "-DPROGRAM="+strconv.Quote(target), "-o", dir+"/c", "testdata/peers/wrapper.c").Run(),
		command(hermex, "wrap", "-m", dir+"/m.toml", "-o", dir+"/script", "true").Run(),
		command(hermex, "wrap", "-m", dir+"/m.toml", "-o", dir+"/static", "--static", "true").Run(),
		command(hermex, "wrap", "-m", dir+"/m.toml", "-o", dir+"/allowing", "--static", "--allow=HOME", "--allow=TERM", "--allow=VARIABLE_49", "true").Run(),
	} {
		if err != nil {
			b.Fatal(err)
		}
	}
	run := func(flags ...string) []string {
		return slices.Concat([]string{hermex, "run", "-m", dir + "/m.toml"}, flags, []string{"true"})
	}
	all := []*contender{
		{name: "env -i", argv: []string{testkit.Need(b, "env"), "-i", target}},
		{name: "Go program that only execs", argv: []string{dir + "/goexec", target}},
		{name: "hermex run", argv: run()},
		{name: "Go exec with hermex's imports", argv: []string{dir + "/imports", target}},
		{name: "hermex itself, cut short before main", argv: []string{dir + "/idle", target}},
		{name: "no wrapper", argv: []string{target}},
		{name: "hermex static wrapper", argv: []string{dir + "/static"}},
		{name: "the same, allowing three names", argv: []string{dir + "/allowing"}},
		{name: "C wrapper (makeBinaryWrapper)", argv: []string{dir + "/c"}},
		{name: "bash wrapper (makeWrapper)", argv: []string{dir + "/bash"}},
		{name: "hermex script wrapper", argv: []string{dir + "/script"}},
		{name: "hermex run, shielded", argv: run("--shield", "required")},
		{name: "hermex run -p agent", argv: run("-p", "agent")},
		{name: "bwrap --unshare-pid", argv: []string{testkit.Need(b, "bwrap"), "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--clearenv", target}},
		{name: "hermex run, supervised", argv: run("--timeout", "1m")},
		{name: "hermex run, supervised and shielded", argv: run("--timeout", "1m", "--shield", "required")},
		{name: "timeout env -i", argv: []string{testkit.Need(b, "timeout"), "60", testkit.Need(b, "env"), "-i", target}},
	}
	if *baseline != "" {
		for _, flags := range [][]string{nil, {"-p", "agent"}, {"--timeout", "1m"}} {
			all = append(all, &contender{name: fmt.Sprint("baseline run ", flags), argv: append([]string{*baseline}, run(flags...)[1:]...)})
		}
	}
	return all
}

func BenchmarkStart(b *testing.B) {
	attr := &os.ProcAttr{Env: []string{"PATH=/usr/bin"}, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}}
	for i := len(attr.Env); i < 50; i++ {
		attr.Env = append(attr.Env, fmt.Sprintf("VARIABLE_%d=value", i))
	}
	race(b, contenders(b), 3, attr)
}

// race starts every contender once a round, in shuffled order. It prints the ratios of their medians to those of the first few.
func race(b *testing.B, all []*contender, yardsticks int, attr *os.ProcAttr) {
	gnuTime := testkit.Need(b, "time")
	for _, c := range all {
		c.times, c.faults = nil, 0
	}
	shuffle := rand.New(rand.NewPCG(1, 1))
	for b.Loop() {
		for _, i := range shuffle.Perm(len(all)) {
			c, start := all[i], time.Now()
			process, err := os.StartProcess(c.argv[0], c.argv, attr)
			if err != nil {
				b.Fatal(err)
			}
			state, err := process.Wait()
			if err != nil || !state.Success() {
				b.Fatalf("%s: %v, %v", c.name, state, err)
			}
			c.times = append(c.times, time.Since(start))
			c.faults += int64(state.SysUsage().(*syscall.Rusage).Minflt) //nolint:unconvert // it is narrower on some architectures
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\tmedian µs\tpeak MiB\tpage faults")
	for _, yardstick := range all[:yardsticks] {
		fmt.Fprint(table, "\tx "+yardstick.name)
	}
	for _, c := range all {
		// A child of this process would report this process's peak as its own.
		measure := exec.Command(gnuTime, append([]string{"-f", "%M"}, c.argv...)...)
		measure.Env, measure.Dir, measure.SysProcAttr = attr.Env, attr.Dir, attr.Sys
		kib, err := strconv.ParseFloat(strings.TrimSpace(outcomeOf(measure).stderr), 64)
		if err != nil {
			b.Fatal(err)
		}
		fmt.Fprintf(table, "\n%s\t%.0f\t%.1f\t%d", c.name, c.median()/1e3, kib/1024, c.faults/int64(len(c.times)))
		for _, yardstick := range all[:yardsticks] {
			fmt.Fprintf(table, "\t%.2f", c.median()/yardstick.median())
		}
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		b.Fatal(err)
	}
}
