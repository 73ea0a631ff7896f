package wrapper

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/mention"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// chooseDescriptors keeps those that the profile lists, and those that the caller evidently passes on purpose.
func (p *plan) chooseDescriptors() error {
	for name, value := range p.req.Env {
		// A wrapper stores it as the operator's own.
		if p.wrapperFile != "" && len(mention.InVariable(name, value)) > 0 {
			return fault.New("give it with --set, if you mean that", "the untrusted %s would keep a descriptor open in a wrapper", fault.Name(name))
		}
	}
	if !p.here() {
		return nil
	}
	reasons := map[int]string{}
	p.KeepFD = slices.Clone(p.supply.fds)
	canKeep := p.way&(way.InPlace|way.Keeper) != 0
	if canKeep {
		p.announced(reasons)
	}
	for _, fd := range manager.Sockets(getenv(p.Env, "LISTEN_PID"), getenv(p.Env, "LISTEN_FDS")) {
		switch reasons[fd] = "LISTEN_FDS announces it"; {
		case !descriptors.Inheritable(fd):
			return fault.New("whatever started hermex has to pass the sockets on", "LISTEN_FDS announces descriptor %d, which was not inherited", fd)
		case !canKeep:
			return p.cannotHonour("socket activation")
		}
	}
	for _, fd := range p.profile.KeepFD {
		if reasons[fd] = "keep_fd"; !descriptors.Inheritable(fd) {
			return fault.New(fmt.Sprintf("open it for hermex, as in %d<FILE", fd), "descriptor %d is to be kept, but was not inherited", fd)
		}
	}
	if len(reasons) == 0 && p.purpose != toExec && !p.profile.KeepAll && !p.explaining && p.logger == nil {
		return nil // nobody asks which they are
	}
	inherited := descriptors.Leaking()
	var named []int
	if p.purpose == toExec && len(inherited) > 0 {
		named = mention.InArguments(p.Args)
	}
	for _, fd := range inherited {
		d := p.judgeDescriptor(fd, reasons[fd], slices.Contains(named, fd))
		if p.descriptors = append(p.descriptors, d); d.Action == policy.Kept {
			p.KeepFD = append(p.KeepFD, fd)
		}
	}
	return nil
}

// announced counts only values that the caller or the operator gave: an untrusted caller must not choose a descriptor.
func (p *plan) announced(reasons map[int]string) {
	for _, entry := range p.Env {
		name, value, _ := strings.Cut(entry, "=")
		fds := mention.InVariable(name, value)
		if len(fds) > 0 && (p.profile.Set[name].Text == value || slices.Contains(p.environ, entry)) {
			for _, fd := range fds {
				reasons[fd] = name + " announces it"
			}
		}
	}
}

// judgeDescriptor keeps nothing on a guess behind the shield, where the command may be a model's.
func (p *plan) judgeDescriptor(fd int, reason string, named bool) Descriptor {
	keep := fmt.Sprint("--keep-fd ", fd)
	switch {
	case reason != "":
	case p.profile.KeepAll:
		reason = "keep_fd all"
	case named && p.Shield > 0:
		p.warn("add "+keep, "descriptor %d is closed behind the shield, although an argument names it", fd)
		return Descriptor{fd, policy.Dropped, "an argument names it, but the shield is on", keep}
	case named:
		reason = "an argument names it"
	case p.purpose != toExec || !holdsLock(fd):
		return Descriptor{fd, policy.Dropped, "nothing names it", keep}
	case p.Shield == 0:
		reason = "it holds a lock"
	case p.way == way.InPlace:
		p.warn("add "+keep+", or a timeout, with which hermex stays and holds it",
			"descriptor %d is closed behind the shield, and its lock goes unless another process shares it", fd)
		return Descriptor{fd, policy.Dropped, "it holds a lock, but the shield is on", keep}
	default:
		return Descriptor{fd, policy.Dropped, "hermex holds its lock until the child ends", keep}
	}
	return Descriptor{fd, policy.Kept, reason, ""}
}
