package services

import (
	"os"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

func lock(unit.Root) (*os.File, error) {
	return nil, cli.Errorf("run it on the machine that has the services", "services is not available on windows")
}
