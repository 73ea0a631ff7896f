// Package prepare is a helper, so that its summary has to cross a package boundary.
package prepare

import (
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

func Cmd(w *wrapper.Wrapper, cmd *exec.Cmd) error { return w.Apply(cmd) }
