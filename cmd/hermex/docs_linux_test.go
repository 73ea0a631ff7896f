package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	link      = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
)

// TestDocs runs the examples of each page in order, in a folder of the page's own, and follows its links.
func TestDocs(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../docs/*/*.md")
	if err := buildOthers(); err != nil {
		t.Fatal(err)
	}
	for _, page := range append(pages, "../../docs/install.md", "../../README.md") {
		t.Run(strings.TrimPrefix(page, "../../"), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			checkLinks(t, page, string(text))
			dir := t.TempDir()
			for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
				run := map[string]func(*testing.T, string, string){
					"console": runConsole, "toml": loadManifest, "json": startServers, "go": runProgram,
				}[block[1]]
				if run != nil {
					t.Run(block[1], func(t *testing.T) { run(t, dir, block[2]) })
				}
			}
		})
	}
}

func checkLinks(t *testing.T, page, text string) {
	for _, l := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
		target := page
		if l[1] != "" {
			target = filepath.Join(filepath.Dir(page), l[1])
		}
		content, _ := os.ReadFile(target)
		heading := regexp.MustCompile(`(?im)^#+ \W?` + strings.ReplaceAll(l[2], "-", `\W+`) + `\W?$`)
		if _, err := os.Stat(target); err != nil || l[2] != "" && !heading.Match(content) {
			t.Errorf("the link %s leads nowhere", l[0])
		}
	}
}

// runConsole compares each command's output with the lines under it, where … stands for anything.
func runConsole(t *testing.T, dir, block string) {
	for _, tool := range []string{"bwrap", "execlineb", "tput"} {
		if strings.Contains(block, strings.TrimSuffix(tool, "b")) { // the flag is --execline
			testkit.Need(t, tool)
		}
	}
	for tool, use := range map[string]string{"age": "| age ", "pass": " pass ", "curl": " curl "} {
		if strings.Contains(block, use) {
			testkit.Need(t, tool)
		}
	}
	if strings.Contains(block, "-p agent") {
		needLandlock(t)
	}
	if strings.Contains(block, "-p sealed") || strings.Contains(block, " adopt ") || strings.Contains(block, "forge.token") || strings.Contains(block, " curl ") {
		needNamespaces(t)
	}
	env := []string{"LANG=C"}
	if strings.Contains(block, "-p private") || strings.Contains(block, "hermex trust") {
		needNamespaces(t)
		env = append(env, "HOME="+t.TempDir())
	}
	for _, step := range strings.Split("\n"+block, "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		cmd := command("sh", "-c", line)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, env...)
		got, _ := cmd.CombinedOutput()
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), "…", ".*")
		if !regexp.MustCompile(`(?s)\A` + pattern + `\n?\z`).Match(got) {
			t.Errorf("$ %s\n%s\nwant:\n%s", line, got, want)
		}
	}
}

// loadManifest also writes a block whose first line is a comment with a file name.
func loadManifest(t *testing.T, dir, block string) {
	if _, err := manifest.Parse("example", []byte(block)); err != nil {
		t.Error(err)
	}
	if name := regexp.MustCompile(`\A# (\S+\.toml)\n`).FindStringSubmatch(block); name != nil {
		write(t, filepath.Join(dir, name[1]), block, 0o644)
	}
}

// startServers starts each server of an MCP client's configuration, with no input.
func startServers(t *testing.T, dir, block string) {
	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	if err := json.Unmarshal([]byte(block), &config); err != nil || len(config.MCPServers) == 0 {
		t.Fatalf("no servers: %v", err)
	}
	needNamespaces(t)
	write(t, dir+"/project/README", "", 0o644)
	for _, server := range config.MCPServers {
		cmd := command(filepath.Join(bin, server.Command), server.Args...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "HOME="+dir)
		mustRun(t, cmd)
	}
}

// runProgram expects the output that stands in the comment after the program's Print.
func runProgram(t *testing.T, dir, block string) {
	if !testkit.Thorough() {
		t.Skip("linking each example is slow, so this runs only if CI is set, and without the race detector")
	}
	want := regexp.MustCompile(`fmt\.Print.*\) // (.*)`).FindStringSubmatch(block)
	if err := testkit.Go("build", "-o", dir+"/example", write(t, dir+"/main.go", block, 0o644)); err != nil {
		t.Fatal(err)
	}
	if got := mustRun(t, command(dir+"/example")); want == nil || strings.TrimSpace(got) != want[1] {
		t.Errorf("got %q, want %q", got, want)
	}
}
