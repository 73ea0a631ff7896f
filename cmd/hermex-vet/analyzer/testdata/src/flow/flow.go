package flow

import (
	"log"
	"os"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

var w *wrapper.Wrapper

func applied() error {
	cmd := exec.Command("x")
	cmd.Cancel = func() error { return cmd.Process.Kill() }
	if _, err := cmd.StdoutPipe(); err != nil {
		return err
	}
	if err := w.Apply(cmd); err != nil {
		return err
	}
	return cmd.Run()
}

func otherForms() {
	a := exec.Cmd{Path: "x"}
	var b exec.Cmd
	var c = new(exec.Cmd)
	w.Apply(&a)
	w.Apply(&b)
	(*wrapper.Wrapper).Apply(w, c)
	w.Apply(exec.Command("x"))
	a.Run()
	b.Run()
	c.Run()
}

func startedFirst() {
	cmd := exec.Command("x") // want `^the Cmd from exec.Command can start on line 40 without Apply; call Apply before that on every path$`
	cmd.Start()
	w.Apply(cmd)
}

func oneBranch(ok bool) {
	cmd := exec.Command("x") // want `can start`
	if ok {
		w.Apply(cmd)
	}
	cmd.Output()
}

func shortCircuit(ok bool) {
	cmd := exec.Command("x") // want `bypasses`
	if ok && w.Apply(cmd) != nil {
		return
	}
	cmd.Run()
}

func everyBranch(n int) {
	cmd := exec.Command("x")
	switch n {
	case 0:
		w.Apply(cmd)
	case 1:
		log.Print(cmd)
		return
	case 2:
		os.Exit(1)
	default:
		w.Apply(cmd)
	}
	cmd.Run()
}

func chosen(ok bool) {
	var cmd *exec.Cmd
	if ok {
		cmd = exec.Command("x")
	} else {
		cmd = exec.Command("y")
	}
	w.Apply(cmd)
	cmd.Run()
}

func reassigned() {
	cmd := exec.Command("x")
	w.Apply(cmd)
	cmd.Run()
	cmd = exec.Command("y") // want `bypasses`
	cmd.Run()
}

func swapped() {
	a := exec.Command("x")
	b := exec.Command("y") // want `bypasses`
	a, b = b, a
	w.Apply(b)
	a.Run()
}

func aliased() {
	cmd := exec.Command("x")
	same := cmd
	w.Apply(same)
	cmd.Run()
}

func copied() {
	cmd := exec.Command("x") // want `can leave this function`
	other := *cmd
	w.Apply(&other)
	cmd.Run()
}

func loops(names []string) {
	for _, name := range names {
		cmd := exec.Command(name)
		if name == "" {
			continue
		}
		w.Apply(cmd)
		cmd.Run()
	}
	cmd := exec.Command("x")
	w.Apply(cmd)
	for range names {
		cmd.Run()
		cmd = exec.Command("y") // want `bypasses`
	}
}

func tooLate() {
	a := exec.Command("x") // want `bypasses`
	defer w.Apply(a)
	a.Run()
	b := exec.Command("x") // want `can start`
	go func() { b.Run() }()
	w.Apply(b)
	c := exec.Command("x") // want `can start`
	go retry(c.Run)
	w.Apply(c)
	var d interface{ Run() error } = exec.Command("x") // want `can start`
	d.Run()
	w.Apply(d.(*exec.Cmd))
}

func retry(func() error) {}

func returned(ok bool) *exec.Cmd {
	cmd := exec.Command("x") // want `can leave this function`
	if ok {
		w.Apply(cmd)
	}
	return cmd
}

func namedResult(ok bool) (cmd *exec.Cmd) {
	cmd = exec.Command("x") // want `can leave this function`
	if ok {
		w.Apply(cmd)
	}
	return
}

func sent(ch chan *exec.Cmd) {
	cmd := exec.Command("x") // want `can leave this function`
	ch <- cmd
	w.Apply(cmd)
}

func options(opts ...func(*exec.Cmd) error) error {
	cmd := exec.Command("x")
	for _, opt := range opts {
		if err := opt(cmd); err != nil {
			return err
		}
	}
	return w.Apply(cmd)
}

func callback(ok bool, run func(*exec.Cmd) error) error {
	cmd := exec.Command("x") // want `can leave this function`
	if ok {
		w.Apply(cmd)
	}
	return run(cmd)
}

type other struct{}

func (other) Apply(*exec.Cmd) error { return nil } // want Apply:"summary"

func wrongApply() {
	cmd := exec.Command("x") // want `bypasses`
	other{}.Apply(cmd)
	cmd.Run()
}
