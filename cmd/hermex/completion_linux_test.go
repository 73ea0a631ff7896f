package main

import (
	"os"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestShellsCompleteTheManifestsProfiles(t *testing.T) {
	dir := t.TempDir()
	line := "hermex run -m " + write(t, dir+"/m.toml", "[profiles.backup-nightly]", 0o644) + " -p back"

	// tab types the line into the shell that start execs, whose start-up file sets the prompt.
	tab := func(t *testing.T, start string) {
		term := newTerminal(t)
		term.press(t, "HOME="+dir+" exec "+start+"\n", "ready> ")
		term.press(t, line+"\t", "up-nightly")
	}
	t.Run("bash", func(t *testing.T) {
		const helpers = "/usr/share/bash-completion/bash_completion"
		if _, err := os.Stat(helpers); err != nil {
			testkit.Lacks(t, "bash-completion")
		}
		write(t, dir+"/.bashrc", ". "+helpers+"; source <(hermex completion bash); PS1='ready> '", 0o644)
		tab(t, "bash")
	})
	t.Run("zsh", func(t *testing.T) {
		write(t, dir+"/.zshrc", "autoload compinit; compinit -u; source <(hermex completion zsh); PS1='ready> '", 0o644)
		tab(t, testkit.Need(t, "zsh")+" --no-globalrcs")
	})
	// On a terminal, fish waits for answers that only a real emulator gives.
	t.Run("fish", func(t *testing.T) {
		cmd := command(testkit.Need(t, "fish"), "--no-config", "-c", "hermex completion fish | source; complete -C $argv[1]", line)
		cmd.Env = []string{madeUpEnviron()[0], "HOME=" + dir}
		if out := mustRun(t, cmd); out != "backup-nightly\n" {
			t.Errorf("%q", out)
		}
	})
}
