package inert

import (
	"os"
	"os/exec"
)

var (
	p    *os.Process
	self = &exec.Cmd{Process: p}
)

func stop(cmd *exec.Cmd) { cmd.Process.Kill() }

func cannotStart(state *os.ProcessState, err error) []*exec.Cmd {
	stop(&exec.Cmd{Process: p})
	(&exec.Cmd{Path: "x", Process: p}).Wait()
	adopted := new(exec.Cmd)
	adopted.Process = p
	return []*exec.Cmd{adopted, {ProcessState: state}, {Err: err}}
}

func deduplicate(env []string) []string {
	cmd := &exec.Cmd{Env: env}
	return cmd.Environ()
}

func filledInElsewhere(fill func(*exec.Cmd)) *exec.Cmd {
	fill(&exec.Cmd{Dir: "/"})  // want `an exec.Cmd literal bypasses`
	return &exec.Cmd{Dir: "/"} // want `an exec.Cmd literal bypasses`
}

func canStart(ok bool) {
	(&exec.Cmd{Path: "x", Process: nil}).Run() // want `an exec.Cmd literal bypasses`
	path, err := exec.LookPath("x")
	(&exec.Cmd{Path: path, Err: err}).Run() // want `an exec.Cmd literal bypasses`

	a := &exec.Cmd{Err: err} // want `an exec.Cmd literal bypasses`
	a.Path = path
	a.Run()

	b := &exec.Cmd{Path: path, Process: p} // want `an exec.Cmd literal bypasses`
	b.Process = nil
	b.Run()

	c := exec.Command("x") // want `exec.Command bypasses`
	if ok {
		c.Process = p
	}
	c.Run()

	d := exec.Command("x") // want `exec.Command bypasses`
	d.Run()
	d.Process = p
}
