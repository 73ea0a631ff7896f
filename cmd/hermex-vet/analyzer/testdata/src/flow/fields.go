package flow

import "os/exec"

type job struct{ cmd, cmd2 *exec.Cmd }

func (j *job) field() error {
	j.cmd = exec.Command("x")
	if _, err := j.cmd.StdinPipe(); err != nil {
		return err
	}
	return w.Apply(j.cmd)
}

func (j *job) wrongField(k *job) {
	j.cmd2 = exec.Command("x") // want `bypasses`
	w.Apply(j.cmd)
	w.Apply(k.cmd2)
}

func (j *job) leftBehind(ok bool) {
	j.cmd = exec.Command("x") // want `can leave this function`
	if ok {
		w.Apply(j.cmd)
	}
}

func (j *job) prepare() error { return w.Apply(j.cmd) }

func (j *job) start() error { return j.cmd.Start() }

func inLiteral() {
	j := &job{cmd: exec.Command("x")}
	j.prepare()
	j.start()
	k := job{exec.Command("x"), nil} // want `can start`
	k.start()
	k.prepare()
}

type process struct{ *exec.Cmd }

func embedded() {
	p := process{exec.Command("x")}
	w.Apply(p.Cmd)
	p.Run()
	q := process{exec.Command("x")} // want `can start`
	q.Run()
	w.Apply(q.Cmd)
}

func indexed(cmds []*exec.Cmd) {
	for i := range cmds {
		cmds[i] = exec.Command("x")
		w.Apply(cmds[i])
	}
}

type list struct {
	next *list
	cmd  *exec.Cmd
}

// The walk must end although the path to the Cmd grows on every turn.
func grows(n int) *list {
	l := &list{cmd: exec.Command("x")} // want `bypasses`
	for range n {
		l = &list{next: l}
	}
	return l
}
