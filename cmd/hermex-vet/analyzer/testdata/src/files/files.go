package files

import (
	"context"
	"os"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"

	"lib"
)

var (
	w   *wrapper.Wrapper
	ctx context.Context
	f   *os.File
)

func afterApply() {
	cmd := exec.Command("x")
	cmd.ExtraFiles = append(cmd.ExtraFiles, f)
	w.Apply(cmd)
	cmd.Dir = "/"
	cmd.ExtraFiles = append(cmd.ExtraFiles, f) // want `^ExtraFiles is changed after Apply .*; set it before Apply, or make the Cmd with the wrapper's Command$`
	cmd.ExtraFiles[0] = f                      // want `ExtraFiles is changed`
	lib.Pass(cmd, f)                           // want `^Pass changes ExtraFiles after Apply`
	cmd.ExtraFiles = []*os.File{f}             // want `ExtraFiles is changed`
	cmd.Run()
}

func afterCommand() {
	a := wrapper.Command(ctx, "x")
	a.Dir, a.ExtraFiles = "/", []*os.File{f}
	a.Run()
	b := w.Command(ctx, "x")
	b.ExtraFiles = append(b.ExtraFiles, f)
	b.ExtraFiles[0] = f
	b.Run()
	c, _ := lib.Git(ctx)
	lib.Pass(c, f)
	c.Run()
}

func commandThenApply(ok bool) {
	cmd := w.Command(ctx, "x")
	if ok {
		lib.Prepare(cmd)
	}
	cmd.ExtraFiles = nil // want `ExtraFiles is changed`
	cmd.Run()
}

func appliedElsewhere() {
	cmd := lib.Applied()
	cmd.ExtraFiles = nil // want `ExtraFiles is changed`
	cmd.Run()
}

func appliedAgain(ok bool) {
	a := lib.Applied()
	a.ExtraFiles = nil
	a.ExtraFiles = append(a.ExtraFiles, f)
	w.Apply(a)
	a.Run()

	b := lib.Applied()
	b.ExtraFiles = append(b.ExtraFiles, f) // want `ExtraFiles is changed`
	w.Apply(b)
	b.Run()

	c := lib.Applied()
	c.ExtraFiles = []*os.File{f} // want `ExtraFiles is changed`
	if ok {
		w.Apply(c)
	}
	c.Run()
}

func passAndApply(cmd *exec.Cmd) {
	lib.Pass(cmd, f)
	w.Apply(cmd)
}

func throughAHelper() {
	cmd := exec.Command("x")
	passAndApply(cmd)
	passAndApply(cmd) // want `^passAndApply changes ExtraFiles`
	cmd.Run()
}
