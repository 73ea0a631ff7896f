package main

import (
	"strings"
	"testing"
)

func TestLearnFindsAHiddenPathToWrite(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p ~/.codex ~/.aws; echo canary >~/.aws/config`)
		for _, c := range []struct{ script, want string }{
			{`touch ~/.codex/x`, `writable = ["~/.codex"]`},
			{`test -s ~/.aws/config && touch ~/.codex/y`, `read_only = ["~/.aws/config"]` + "\n" + `writable = ["~/.codex"]`},
			{`mkdir -p ~/.gemini && touch ~/.gemini/x`, `writable = ["~/.gemini"]`},
			{`touch ~/.aws/unasked; test -s ~/.aws/config`, `read_only = ["~/.aws/config"]`},
		} {
			o := outcomeOf(s.command("hermex", "learn", "-p", "sealed", "--unhide", "sh", "-c", c.script))
			writes := strings.Contains(c.want, "writable")
			if o.stdout != c.want+"\n" || strings.Contains(o.stderr, "lets the command change") != writes || strings.Contains(o.stderr, "may run later") != writes {
				s.Errorf("%s: %+v", c.script, o)
			}
		}
		o := outcomeOf(s.command("hermex", "learn", "-p", "sealed", "sh", "-c", "touch ~/.aws/unasked"))
		if o.status != 1 || !strings.Contains(o.stderr, "--unhide tries") || s.sh("ls ~/.aws | xargs echo -n") != "config" {
			s.Errorf("a hidden folder was written without need: %+v", o)
		}
	})
}
