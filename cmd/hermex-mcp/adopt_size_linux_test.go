package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// largeConfig has that many servers, each with a key and with these settings, and that many bytes of history.
func largeConfig(servers int, settings string, history int) string {
	var entries []string
	for i := range servers {
		entries = append(entries, strings.ReplaceAll(`"s#": {"command": "true", "env": {`+settings+`"A_TOKEN": "canary-#"}}`, "#", fmt.Sprint(i)))
	}
	const line = `{"display": "text", "pasted": {}},`
	return `{"projects": {"/p": {"history": [` + strings.Repeat(line, history/len(line)) + `{}]}}, "mcpServers": {` + strings.Join(entries, ",") + `}}`
}

func TestAdoptRefusesWhatIsTooLarge(t *testing.T) {
	t.Parallel()
	newDesk(t, "mcp.json", largeConfig(1001, "", 0), nil).adopt(125, "--write", "more than 1000 servers")
	newDesk(t, "mcp.json", largeConfig(300, `"TOKEN_DIR": "${userHome}/#", `, 0), nil).adopt(125, "--write", "limit of 1 MiB", "divide them")
	d := newDesk(t, "mcp.json", "", nil)
	if err := os.Truncate(d.config, 64<<20+1); err != nil {
		t.Fatal(err)
	}
	d.adopt(125, "--write", "larger than 64 MiB")
}

func TestATrialHasTheProfilesThatAServerUses(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", projectConfig, nil)
	d.adopt(0, "--write")
	d.editManifest("[profiles.s]\n", "[profiles.near]\nuse = [\"far\"]\n[profiles.far]\n[profiles.s]\n")
	d.editManifest(`use = ["sealed"]`, `use = ["sealed", "near"]`)
	d.adopt(0, "", "nothing to change")
	d.editManifest("[profiles.far]\n", "[profiles.far]\nenv_file = [\"/nonesuch\"]\n")
	d.adopt(125, "", "would not work", "nonesuch")
}

// BenchmarkAdopt reports how the processor time grows for ten times the servers, and the memory for each byte of history.
func BenchmarkAdopt(b *testing.B) {
	adopt := func(config string) (seconds, bytes float64) {
		home := b.TempDir()
		if err := os.WriteFile(home+"/mcp.json", []byte(config), 0o600); err != nil {
			b.Fatal(err)
		}
		// time forks from a small process. A child of this one would start with this one's peak.
		cmd := exec.Command(testkit.Need(b, "time"), "-f", "%M", bin+"/hermex-mcp", "adopt", "--write", "mcp.json")
		var report strings.Builder
		cmd.Dir, cmd.Env, cmd.Stderr = home, []string{"PATH=" + testkit.Path, "HOME=" + home}, &report
		err := cmd.Run()
		if _, unread := fmt.Sscan(report.String(), &bytes); err != nil || unread != nil {
			b.Fatal(err, &report)
		}
		return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), bytes * 1024
	}
	for b.Loop() {
		few, _ := adopt(largeConfig(20, "", 0))
		many, _ := adopt(largeConfig(200, "", 0))
		_, memory := adopt(largeConfig(1, "", 20e6))
		b.ReportMetric(many/few, "200/20-servers")
		b.ReportMetric(memory/20e6, "memory/file")
	}
}
