package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/mention"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Descriptor has the fields of wrapper.Descriptor.
type Descriptor struct {
	Number     int
	Action     policy.Action
	Rule, Hint string
}

// Dropped is the decision to close a descriptor.
func Dropped(fd int, why string) Descriptor {
	return Descriptor{fd, policy.Dropped, why, fmt.Sprint("--keep-fd ", fd)}
}

// Kept is the decision to hand it on.
func Kept(fd int, why string) Descriptor { return Descriptor{fd, policy.Kept, why, ""} }

type inherited struct {
	all  []Descriptor
	kept []int
}

// chooseDescriptors keeps those that the profile lists, and those that the caller evidently passes on purpose.
func chooseDescriptors(in Input, spec *child.Spec, warnings *fault.Warnings) (fds inherited, err error) {
	reasons, err := namedDescriptors(in, spec.Env)
	if err != nil {
		return fds, err
	}
	var inArguments, leaking []int
	if in.Way.Guess != nil {
		inArguments = mention.InArguments(spec.Args)
	}
	if len(reasons)+len(inArguments) > 0 || in.Profile.KeepAll || in.Explain || in.Logged {
		leaking = descriptors.Leaking()
	} else if in.Way.Guess != nil {
		leaking = descriptors.Lockable() // only a lock can keep one
	}
	for _, fd := range leaking {
		d := Dropped(fd, "nothing names it")
		switch {
		case reasons[fd] != "":
			d = Kept(fd, reasons[fd])
		case in.Profile.KeepAll:
			d = Kept(fd, "keep_fd all")
		case in.Way.Guess != nil:
			d = in.Way.Guess(fd, slices.Contains(inArguments, fd), spec.Shield > 0, warnings)
		}
		if fds.all = append(fds.all, d); d.Action != policy.Kept {
			continue
		}
		if fd < 3+len(in.Files) {
			return fds, fault.New("give it a higher number", "descriptor %d is to be kept (%s), and one of the request's SecretFiles takes its place", fd, d.Rule)
		}
		fds.kept = append(fds.kept, fd)
	}
	return fds, nil
}

// namedDescriptors returns those that the profile or a variable names, each with the reason.
func namedDescriptors(in Input, env []string) (map[int]string, error) {
	reasons := map[int]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		// Only values that the caller or the operator gave count: an untrusted caller must not choose a descriptor.
		for _, fd := range mention.InVariable(name, value) {
			if in.Way.NoDescriptors == nil && (in.Profile.Set[name].Text == value || slices.Contains(in.Environ, entry)) {
				reasons[fd] = name + " announces it"
			}
		}
	}
	for _, fd := range manager.Sockets(environ.Get(env, "LISTEN_PID"), environ.Get(env, "LISTEN_FDS")) {
		switch reasons[fd] = "LISTEN_FDS announces it"; {
		case !descriptors.Inheritable(fd):
			return nil, fault.New("whatever started hermex has to pass the sockets on", "LISTEN_FDS announces descriptor %d, which was not inherited", fd)
		case in.Way.NoDescriptors != nil:
			return nil, in.Way.NoDescriptors("socket activation")
		}
	}
	for _, fd := range in.Profile.KeepFD {
		if reasons[fd] = "keep_fd"; !descriptors.Inheritable(fd) {
			return nil, fault.New(fmt.Sprintf("open it for hermex, as in %d<FILE", fd), "descriptor %d is to be kept, but was not inherited", fd)
		}
	}
	return reasons, nil
}
