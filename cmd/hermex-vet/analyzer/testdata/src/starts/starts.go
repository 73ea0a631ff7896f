package starts

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/execabs"
	"golang.org/x/sys/unix"
	"golang.org/x/sys/windows"
)

var (
	global    = exec.Command("x") // want `^exec.Command bypasses the hermex policy; use wrapper.Command, or pass the Cmd to Apply before it starts$`
	globalVar exec.Cmd            // want `an exec.Cmd variable bypasses`
	hook      = exec.Command      // want `^exec.Command is used as a value, .*; use wrapper.Command$`
	closure   = func() {
		exec.Command("x").Run() // want `exec.Command bypasses`
	}
)

type alias = exec.Cmd

type embeds struct {
	name string
	exec.Cmd
}

func cmds(ctx context.Context) {
	exec.CommandContext(ctx, "x").Run() // want `exec.CommandContext bypasses`
	(exec.Command)("x").Run()           // want `exec.Command bypasses`
	execabs.Command("x").Run()          // want `execabs.Command bypasses`
	(&exec.Cmd{Path: "x"}).Run()        // want `an exec.Cmd literal bypasses`
	(&alias{}).Run()                    // want `an exec.Cmd literal bypasses`
	(&execabs.Cmd{}).Run()              // want `an exec.Cmd literal bypasses`
	_ = []*exec.Cmd{{Path: "x"}}        // want `an exec.Cmd literal bypasses`
	new(exec.Cmd).Run()                 // want `new\(exec.Cmd\) bypasses`
	(&embeds{name: "x"}).Run()          // want `the exec.Cmd in field Cmd bypasses`
	(&embeds{"x", exec.Cmd{}}).Run()    // want `an exec.Cmd literal bypasses`
	var cmd exec.Cmd                    // want `an exec.Cmd variable bypasses`
	cmd.Run()
	return
	exec.Command("x").Run() // want `exec.Command bypasses`
}

func _() {
	exec.Command("x").Run() // want `exec.Command bypasses`
}

func direct() {
	os.StartProcess("x", nil, nil)                       // want `^os.StartProcess starts a program without the hermex policy; use wrapper.Command or Wrapper.Run$`
	syscall.Exec("x", nil, nil)                          // want `syscall.Exec starts`
	syscall.StartProcess("x", nil, nil)                  // want `syscall.StartProcess starts`
	unix.Exec("x", nil, nil)                             // want `unix.Exec starts`
	unix.RawSyscall(unix.SYS_EXECVE, 0, 0, 0)            // want `unix.SYS_EXECVE starts`
	unix.RawSyscall(uintptr(unix.SYS_EXECVEAT), 0, 0, 0) // want `unix.SYS_EXECVEAT starts`
	windows.CreateProcess()                              // want `windows.CreateProcess starts`
	windows.ShellExecute()                               // want `windows.ShellExecute starts`
	start := os.StartProcess                             // want `os.StartProcess starts`
	start("x", nil, nil)
}

type lookalike struct{}

func (lookalike) Command(string) {}

func innocent(cmd *exec.Cmd) {
	var pointer *exec.Cmd
	var list []exec.Cmd
	_, _, _ = pointer, list, new(*exec.Cmd)
	exec.LookPath("x")
	unix.RawSyscall(unix.SYS_GETPID, 0, 0, 0)
	_ = []int{unix.SYS_EXECVE}
	cmd.Run()
	exec := lookalike{}
	exec.Command("x")
}
