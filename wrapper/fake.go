package wrapper

import (
	"io"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper/internal/bridge"
)

// A fake, from package wrappertest, takes the place of every child. The policy applies as ever,
// but the machine need not have the program, the secret's file or systemd.
type fake interface {
	Runner
	// Divert points a Cmd that the policy has passed at the fake.
	Divert(cmd *exec.Cmd) error
}

func init() {
	bridge.Pretend = func(wrapper, f any) any {
		w := *wrapper.(*Wrapper)
		w.fake = f.(fake)
		return &w
	}
	bridge.Started = func(launch any, typed io.Writer) {
		p := launch.(*Launch).process
		p.typed = typed
		p.markStarted()
	}
}
