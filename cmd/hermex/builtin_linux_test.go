package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// This is no script, because a cargo that is rustup's needs the real folder of its toolchains.
func TestRustProfile(t *testing.T) {
	testkit.Need(t, "cargo")
	toolchains := os.Getenv("RUSTUP_HOME")
	if home, _ := os.UserHomeDir(); toolchains == "" {
		toolchains = filepath.Join(home, ".rustup")
	}
	dir := t.TempDir()
	write(t, dir+"/Cargo.toml", "[package]\nname = 'x'\nversion = '0.1.0'\n", 0o644)
	write(t, dir+"/src/lib.rs", "", 0o644)
	for profile, target := range map[string]string{"strict": dir + "/target", "rust": dir + "/elsewhere"} {
		cmd := command("hermex", "run", "-p", profile, "--allow", "HOME", "--allow", "RUSTUP_HOME",
			"cargo", "metadata", "--offline", "--no-deps", "--format-version=1")
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "HOME="+dir, "RUSTUP_HOME="+toolchains, "CARGO_TARGET_DIR="+dir+"/elsewhere")
		if got := mustRun(t, cmd); !strings.Contains(got, `"target_directory":"`+target+`"`) {
			t.Errorf("%s: cargo does not build in %s: %s", profile, target, got)
		}
	}
}
