package plan

import (
	"errors"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

type shieldChoice struct {
	abi   int    // 0 if it is down
	state string // "on", "off", or "unavailable: " and the reason
}

func chooseShield(p *profile.Profile, way Way) (shieldChoice, error) {
	if way.Stored || p.Shield != "auto" && p.Shield != "required" && !profile.HasView(p) {
		return shieldChoice{state: "off"}, nil
	}
	abi, err := 0, error(shield.Lack(way.NoShield))
	if way.NoShield == "" {
		abi, err = shield.Probe()
	}
	switch {
	case err == nil && way.Here && profile.Nested(p) && !shield.AllowsMounts(abi):
		return shieldChoice{abi, "on"}, fault.New("use Linux 6.7 or later; or add --nested=false, and turn off the child's own sandbox", "nested needs a shield that lets the child mount, which this kernel lacks")
	case err == nil && way.Remote:
		return shieldChoice{abi, "unavailable: the launch goes to another Runner, and is shielded only if that hands it to Local"}, nil
	case err == nil:
		return shieldChoice{abi, "on"}, nil
	}
	down, fix := shieldChoice{state: "unavailable: " + err.Error()}, "use Linux 5.19 or later with Landlock enabled"
	if err == shield.NoCapset {
		fix = "let the filter allow it, as with SystemCallFilter=capset in a unit"
	}
	switch why := err.Error(); {
	case !errors.As(err, new(shield.Lack)): // auto does without the shield only where it is known to be missing
		return down, fault.New("check the limit on processes, and start again", "cannot find out whether the system call filter allows the shield: %v", err)
	case !way.Here:
	case profile.HasNetwork(p):
		return down, fault.New(fix, "network needs the shield, but %s", why)
	case profile.HasHosts(p):
		return down, fault.New(fix, "a secret with hosts needs the shield, but %s", why)
	case profile.HasView(p):
		return down, fault.New(fix, "hidden and read-only paths need the shield, but %s", why)
	case p.Shield == "required":
		return down, fault.New(fix+", or settle for shield auto", "the shield is required, but %s", why)
	}
	return down, nil
}

// maySignal reports whether the shield lets signals out. Each step of a service has a shield of its own, and
// a daemon may signal others, as logrotate does. systemd, and not the keeper, is what holds a service's tree.
func maySignal(p *profile.Profile) bool {
	return p.MaySignal || p.Uses("service") && !p.Uses("sealed")
}
