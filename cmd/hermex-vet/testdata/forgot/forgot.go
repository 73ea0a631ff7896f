package forgot

import (
	"context"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

func Forgot(ctx context.Context, w *wrapper.Wrapper) {
	exec.Command("git").Run()
	wrapper.Command(ctx, "git").Run()
	a, b := wrapper.Command(ctx, "git"), w.Command(ctx, "git")
	a.Env = nil
	b.Env = append(b.Env, "GIT_TRACE=1")
}
