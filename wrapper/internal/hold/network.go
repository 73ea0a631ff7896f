package hold

import (
	"context"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// NetworkNeeds go with an Order that has a Network.
type NetworkNeeds struct {
	Shared *Shared // nil for a network of the launch's own
	// MainPID, if it is not 0, is the main process of a service. The launch is another step, and enters its network.
	MainPID int
	// Reread, if it is not nil, returns the network's entries when they may have changed, and else nil.
	Reread func() ([]string, error)
	// Live says that nobody waits for the launch's end, so that the Listener is told at once.
	Live bool
	// Unasked has patterns for the hosts that the Agent asks for by itself. Their refusal is no reason to add them.
	Agent   string
	Unasked []string
	// Gateway adds to the hint for a refusal, if a variable sends the Agent to another host than its vendor's.
	Gateway string
}

// A Network is one launch's use of a network.
type Network interface {
	// Enter waits until it is served, and returns what a keeper needs. That lasts until the release.
	// doubted is a manifest that the child could change, and whose changes therefore do not count, or "".
	Enter(ctx context.Context, doubted string) (mounts.Network, error)
	// Leave follows the child's end, and waits for the last that there is to report. It can be called again.
	Leave()
	// Report returns the entries that would have allowed what has been refused, and all that has not been said at once.
	Report() (refused []string, warnings fault.Warnings)
}
