package clean

import (
	"os/exec"

	"github.com/hermex-dev/hermex/cmd/hermex-vet/testdata/prepare"
	"github.com/hermex-dev/hermex/wrapper"
)

func Status(w *wrapper.Wrapper) error {
	cmd := exec.Command("git", "status")
	if err := prepare.Cmd(w, cmd); err != nil {
		return err
	}
	return cmd.Run()
}

func Edit() error {
	return exec.Command("vi").Run() //hermex:allow the editor needs the whole session
}
