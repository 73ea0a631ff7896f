package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

var npmPackages = []string{
	"@modelcontextprotocol/sdk@1.32.3",
	"@modelcontextprotocol/server-everything@2026.8.31",
	"@modelcontextprotocol/server-filesystem@2026.8.31",
}

// installPackages fetches them once into the user's cache, with the user's own settings for npm.
var installPackages = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := fmt.Sprintf("%s/hermex/npm-%.6x", cache, sha256.Sum256(fmt.Append(nil, npmPackages)))
	if entries(prefix) > 0 {
		return prefix, nil
	}
	if err := os.MkdirAll(filepath.Dir(prefix), 0o755); err != nil {
		return "", err
	}
	work, err := os.MkdirTemp(filepath.Dir(prefix), "npm.")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	w, err := wrapper.Open(wrapper.Options{Profiles: []string{"node", "tls", "proxy", "tmp"}, Keys: map[string]any{"allow": []string{"HOME"}}})
	if err != nil {
		return "", err
	}
	npm := append(strings.Fields("npm install --prefix . --ignore-scripts --no-audit --no-fund --no-package-lock --fetch-retries 0"), npmPackages...)
	result, err := w.Run(context.Background(), wrapper.Request{Argv: npm, Dir: work, Timeout: 3 * time.Minute})
	if err != nil {
		return "", err
	}
	if result.Err() != nil {
		return "", fmt.Errorf("%w: %s", result.Err(), regexp.MustCompile(`code \w+`).Find(result.Stderr)) // the rest can hold a registry's login
	}
	if err := os.Rename(work, prefix); entries(prefix) == 0 { // another run may have finished first
		return "", err
	}
	return prefix, nil
})

func needPackages(t *testing.T) string {
	t.Helper()
	testkit.Slow(t)
	testkit.Need(t, "node")
	testkit.Need(t, "npm")
	prefix, err := installPackages()
	if err != nil {
		testkit.Lacks(t, fmt.Sprintf("the TypeScript SDK, which could not be installed (%v)", err))
	}
	return prefix
}

// client runs a scenario of client.mjs in the root folder, where a desktop client starts its servers.
func (d *desk) client(scenario string, arguments ...string) string {
	d.t.Helper()
	script, _ := filepath.Abs("testdata/client.mjs")
	cmd := exec.Command(testkit.Find("node"), append([]string{script, needPackages(d.t), scenario, d.config}, arguments...)...)
	var log strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = "/", []string{"PATH=" + bin + ":" + testkit.Path, "HOME=" + d.home}, &log
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%v: %s%s", err, out, log.String())
	}
	return string(out)
}

// documentedDesk has the first configuration of the docs, as it is written.
func documentedDesk(t *testing.T) *desk {
	needPackages(t)
	page, err := os.ReadFile("../../docs/reference/mcp.md")
	if err != nil {
		t.Fatal(err)
	}
	config := regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page)[1]
	return newDesk(t, "mcp.json", string(config), map[string]string{"project/README": "plain", "project/.env": "canary", ".aws/credentials": "canary"})
}

func TestTheTypeScriptSDKDoesADaysWork(t *testing.T) {
	t.Parallel()
	documentedDesk(t).client("work")
}

func TestTheTypeScriptSDKGetsOutputAtTheTimeOut(t *testing.T) {
	if !testkit.Thorough() {
		t.Skip("this takes 50 s, so it runs only if CI is set, and without the race detector")
	}
	t.Parallel()
	documentedDesk(t).client("timeout")
}

func TestTwoRealServersWorkAfterAdopt(t *testing.T) {
	t.Parallel()
	// The file server is given the whole home, so that only hermex stands between it and the other's token.
	config := strings.ReplaceAll(`{"mcpServers": {
		"everything": {"command": "npx", "args": ["--offline", "--no-update-notifier", "--prefix", "NPM", "mcp-server-everything"], "env": {"EVERYTHING_TOKEN": "everything-canary", "MODE": "plain"}},
		"filesystem": {"command": "NPM/node_modules/.bin/mcp-server-filesystem", "args": ["@/"], "env": {"FILES_TOKEN": "files-canary"}}
	}}`, "NPM", needPackages(t))
	d := newDesk(t, "client/mcp.json", config, map[string]string{"docs/old": ""})
	if got := d.client("servers", d.config); got != "The sum of 2 and 3 is 5. everything-canary plain undefined\nwritten\nopen\n" {
		t.Errorf("before adopt: %s", got)
	}
	d.adopt(0, "--write")
	plant(t, d.home, map[string]string{"docs/new": "", "docs/copy": "everything-canary"})
	got := d.client("servers", d.home+"/docs/copy", d.config, d.stored("keys/everything/EVERYTHING_TOKEN"))
	if got != "The sum of 2 and 3 is 5. [redacted:EVERYTHING_TOKEN] plain undefined\nwritten\nopen\nclosed\nclosed\n" {
		t.Errorf("after adopt: %s", got)
	}
}
