package wrapper

import (
	"os"
	"runtime"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// chooseWay takes the lightest way that serves the purpose. The table of keys says what that way must refuse.
func (p *plan) chooseWay() error {
	_, local := p.req.Runner.(Local)
	switch {
	case p.purpose == toApply:
		p.way = way.Cmd
	case p.purpose == toScript:
		p.way = way.Script
	case p.purpose == toCompile:
		p.way = way.Static
	case canExec(p.hasSecret()) && p.fitsInPlace() && p.canEnterInPlace():
		p.way = way.InPlace
	case p.fake != nil:
		p.way = way.Keeper // which it plays
	case p.req.Runner != nil && !local:
		p.way = way.Runner
	case p.noKeeper() != "":
		p.way = way.Group
	default:
		p.way = way.Keeper
	}

	if err := checkKeys(p.profile, p.fake == nil); err != nil {
		return err
	}
	if key := prof.Unmet(p.demands(), p.way); key == "secrets" && hasHosts(p.profile) {
		return p.cannotHonour("a secret with hosts")
	} else if key != "" {
		return p.cannotHonour(key)
	}
	switch sharesGroup := p.purpose == toExec && runtime.GOOS != "windows"; {
	case p.way == way.Static:
		return p.checkStatic()
	case p.req.TTY && p.way != way.Keeper:
		return p.cannotHonour("a terminal")
	case p.way == way.Group && sharesGroup && p.profile.Leftovers != "" && p.profile.Leftovers != "keep":
		return p.cannotHonour("leftovers")
	case p.way == way.Keeper && p.here():
		if calls := supervise.Forbidden(p.purpose != toExec || p.profile.Redact); calls != "" {
			return fault.New("allow that in the unit's SystemCallFilter=", "cannot supervise the child: a system call filter forbids %s", calls)
		}
	}
	return nil
}

// leftovers is the key's value. Where hermex stays only for want of an exec, it ends nothing, as after one.
func (p *plan) leftovers() string {
	if p.profile.Leftovers == "" && p.fitsInPlace() {
		return "keep"
	}
	return p.profile.Leftovers
}

// fitsInPlace reports whether nothing that was declared needs a parent.
func (p *plan) fitsInPlace() bool {
	return p.purpose == toExec && p.timeout == 0 && prof.Unmet(p.demands(), way.InPlace) == ""
}

// demands is the profile without what this launch has no use for: there is nothing to redact on a terminal.
func (p *plan) demands() *manifest.Profile {
	if !p.profile.Redact || p.purpose != toExec || !isTerminal(os.Stdout) || !isTerminal(os.Stderr) {
		return p.profile
	}
	rest := *p.profile
	rest.Redact = false
	return &rest
}

// cannotHonour refuses a key, or something else that the launch needs, in the chosen way.
func (p *plan) cannotHonour(demand string) error {
	const asks = "profile %s asks for %s, which "
	switch name := p.profile.Name; p.way {
	case way.Cmd:
		return fault.New("use Wrapper.Run", asks+"an exec.Cmd cannot carry", name, demand)
	case way.Runner:
		return fault.New("leave Runner nil, or do without it", "the launch under profile %s needs %s, which another Runner cannot be trusted to honour", name, demand)
	case way.Group:
		return fault.New("do without it in this program", "the launch under profile %s needs %s, and so a keeper, which this program cannot start: %s", name, demand, p.noKeeper())
	case way.Static:
		return p.notStatic(demand)
	default:
		return fault.New("take it out of the profile", asks+"this way to launch cannot honour", name, demand)
	}
}

// checkKeys refuses what no way could honour: keys that clash, and with onThisSystem those that it lacks.
func checkKeys(p *manifest.Profile, onThisSystem bool) error {
	for name := range p.Secrets {
		if set, both := p.Set[name]; both {
			return fault.New("keep one of them", "%s is a secret, and is in set too (%s)", fault.Name(name), set.Source)
		}
	}
	goos := "linux"
	if onThisSystem {
		goos = runtime.GOOS
	}
	if err := checkHostsKeys(p, goos); err != nil {
		return err
	}
	switch {
	case p.Limit != (manifest.Limit{}) && p.Runner != "systemd":
		return fault.New(`add --runner systemd, or runner = "systemd"`, "limit needs the systemd runner")
	case p.Shield == "off" && len(prof.PathRules(p)) > 0:
		return fault.New("leave the shield on, or do without hide, read_only and writable", "the shield is off, so the child could reach hidden paths through /proc")
	case p.Leftovers == "keep" && p.Home != "":
		return fault.New(`use leftovers = "wait", or another home`, "leftovers: what is kept running would lose its scratch home")
	case onThisSystem && runtime.GOOS != "linux":
		if key := prof.Foreign(p, runtime.GOOS); key != "" {
			return fault.New("leave it out on this system", "%s is not available on %s", key, runtime.GOOS)
		}
	}
	return nil
}
