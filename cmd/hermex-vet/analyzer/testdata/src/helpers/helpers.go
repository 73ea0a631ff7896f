package helpers

import (
	"context"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"

	"lib"
)

var w *wrapper.Wrapper

func run[T any](_ T, cmd *exec.Cmd) error {
	if err := lib.Prepare(cmd); err != nil {
		return err
	}
	return cmd.Run()
}

func quiet(cmd *exec.Cmd) { cmd.Stderr = nil }

func sometimes(cmd *exec.Cmd) error {
	if w == nil {
		return nil
	}
	return w.Apply(cmd)
}

func recursive(cmd *exec.Cmd, n int) {
	if n > 0 {
		recursive(cmd, n-1)
	}
	cmd.Run()
}

func byValue(cmd exec.Cmd) { w.Apply(&cmd) }

func fine() {
	run(1, exec.Command("x"))
	cmd := exec.Command("x")
	quiet(cmd)
	lib.Debug(cmd)
	lib.Prepare(cmd)
	quiet(cmd)
	lib.Start(cmd)
}

func wrong() {
	a := exec.Command("x") // want `bypasses`
	sometimes(a)
	a.Run()
	b := exec.Command("x") // want `can start`
	lib.Start(b)
	w.Apply(b)
	recursive(exec.Command("x"), 1) // want `bypasses`
	c := exec.Command("x")          // want `bypasses`
	byValue(*c)
	c.Run()
}

func build() (cmd *exec.Cmd) {
	cmd = exec.Command("x")
	w.Apply(cmd)
	return
}

func env(ctx context.Context) {
	a, _ := lib.Git(ctx)
	a.Env = nil // want `Env is changed`
	b := build()
	lib.Debug(b) // want `^Debug changes Env after`
	b.Run()
}
