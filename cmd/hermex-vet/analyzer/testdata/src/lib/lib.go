package lib

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

var w *wrapper.Wrapper

func Prepare(cmd *exec.Cmd) error {
	if cmd.Dir == "" {
		return errors.New("no directory")
	}
	return w.Apply(cmd)
}

func Git(ctx context.Context) (*exec.Cmd, error) { return wrapper.Command(ctx, "git"), nil }

func Debug(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "DEBUG=1") }

func Start(cmd *exec.Cmd) error { return cmd.Start() }

func Applied() *exec.Cmd {
	cmd := exec.Command("x")
	w.Apply(cmd)
	return cmd
}

func Pass(cmd *exec.Cmd, f *os.File) { cmd.ExtraFiles = append(cmd.ExtraFiles, f) }
