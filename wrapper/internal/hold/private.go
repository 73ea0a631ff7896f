package hold

import "github.com/hermex-dev/hermex/wrapper/internal/paths"

// Private is what a private home and the profile private keep on the host.
type Private struct {
	State      string // hermex's folder for all that, or "" if the launch has neither
	Home       string // the private home in it, or ""
	File, Text string // a further setting for a new one
	paths.Preparations
}
