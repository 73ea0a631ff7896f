package starts

import (
	. "os"
	. "os/exec"
	run "os/exec"
)

func imports() {
	run.Command("x").Run()      // want `exec.Command bypasses`
	Command("x").Run()          // want `exec.Command bypasses`
	(&Cmd{}).Run()              // want `an exec.Cmd literal bypasses`
	StartProcess("x", nil, nil) // want `os.StartProcess starts`
	f := CommandContext         // want `exec.CommandContext is used as a value`
	_ = f
}
