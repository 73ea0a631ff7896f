package unit

import (
	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// findings are what the operator should know, each once and in the order in which it was found.
type findings struct {
	warnings []*wrapper.Error
	warned   map[string]bool
	doomed   error // the first warning that the service cannot work
}

// doom is a warning that the service will not work.
func (f *findings) doom(hint, format string, args ...any) {
	if f.warn(hint, format, args...); f.doomed == nil {
		f.doomed = cli.Errorf(hint, format, args...)
	}
}

func (f *findings) warn(hint, format string, args ...any) {
	warning := cli.Errorf(hint, format, args...)
	if !f.warned[warning.Message] {
		f.warnings, f.warned[warning.Message] = append(f.warnings, warning), true
	}
}
