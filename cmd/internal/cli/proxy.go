package cli

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// LeadsToProxy recognises the many variables that a launch sets for a secret with hosts.
func LeadsToProxy(d policy.Decision) bool {
	return d.Action == policy.Set && strings.HasPrefix(d.Rule, "set (the proxy for secrets with hosts)")
}
