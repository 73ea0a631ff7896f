package env

import (
	"context"
	"os"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

var (
	w   *wrapper.Wrapper
	ctx context.Context
)

func afterApply(ok bool) {
	cmd := exec.Command("x")
	cmd.Env = os.Environ()
	same := cmd
	w.Apply(cmd)
	cmd.Dir = "/"
	if ok {
		cmd.Env = append(cmd.Env, "A=1") // want `^Env is changed after the hermex policy was applied; declare the variable in the profile, or use the Wrapper from w\.With\(map\[string\]any\{"set": map\[string\]string\{"NAME": value\}\}\)$`
	}
	cmd.Env[0] = "A=1" // want `Env is changed`
	same.Env = nil     // want `Env is changed`
	cmd.Run()
}

func afterCommand() {
	a := wrapper.Command(ctx, "x")
	a.Env = nil // want `Env is changed`
	b := w.Command(ctx, "x")
	go func() {
		b.Env = append(b.Environ(), "A=1") // want `Env is changed`
		b.Run()
	}()
}

func parameter(cmd *exec.Cmd) {
	w.Apply(cmd)
	(*cmd).Env = nil // want `Env is changed`
}

type process struct {
	*exec.Cmd
	config struct{ Env []string }
}

func field(p *process) {
	p.Cmd = w.Command(ctx, "x")
	p.config.Env = p.Env
	p.Env = nil // want `Env is changed`
}

func appliedAgain(ok bool) {
	a := w.Command(ctx, "x")
	a.Env = nil
	w.Apply(a)
	a.Run()

	b := w.Command(ctx, "x")
	b.Env = nil // want `Env is changed`
	if ok {
		w.Apply(b)
	}
	b.Run()
}

func anotherCmd(names []string, other *exec.Cmd) {
	for _, name := range names {
		cmd := exec.Command(name)
		cmd.Env = nil
		w.Apply(cmd)
		cmd.Run()
	}
	cmd := w.Command(ctx, "x")
	cmd = other
	cmd.Env = nil
}
