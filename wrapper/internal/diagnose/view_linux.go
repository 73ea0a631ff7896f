package diagnose

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
)

// Sysctl returns a setting of the kernel, or "".
func Sysctl(name string) string {
	text, _ := os.ReadFile("/proc/sys/" + name) // most kernels lack most of these
	return strings.TrimSpace(string(text))
}

// NoNamespace finds out why this host refuses. The error may be nil, for a message that is written beforehand.
func NoNamespace(user, network bool, err error) *fault.Error {
	cannot, kinds := "cannot hide paths: ", "user mnt"
	if network {
		cannot, kinds = "cannot give the child a network of its own: ", "user mnt net"
	}
	switch {
	case user && Sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fault.New("install hermex's AppArmor profile, as docs/install.md shows", "%sAppArmor lets only programs with a profile use user namespaces", cannot).Because(err)
	case user && Sysctl("kernel/unprivileged_userns_clone") == "0":
		return fault.New("as root, run sysctl kernel.unprivileged_userns_clone=1", "%sthis host forbids user namespaces", cannot).Because(err)
	case user && Sysctl("user/max_user_namespaces") == "0":
		return fault.New("as root, run sysctl user.max_user_namespaces=10000; on NixOS, set security.allowUserNamespaces", "%sthis host forbids user namespaces", cannot).Because(err)
	case user && network && os.Geteuid() == 0 && !shield.Has(shield.SetFCap):
		return fault.New("give hermex CAP_SYS_ADMIN and CAP_SETFCAP, as in a unit's CapabilityBoundingSet=, or run it as another user",
			"%sroot needs CAP_SETFCAP, or else all of CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_NET_RAW and CAP_NET_BIND_SERVICE", cannot).Because(err)
	case user && os.Geteuid() == 0 && !shield.Has(shield.SetFCap):
		return fault.New("give hermex CAP_SYS_ADMIN, as in a unit's CapabilityBoundingSet=, or run it as another user",
			"%sroot has neither CAP_SYS_ADMIN nor CAP_SETFCAP, and needs one of them for a namespace", cannot).Because(err)
	case filter.Active():
		return fault.New("a unit needs RestrictNamespaces="+kinds+" and @mount in its SystemCallFilter=, and a container a seccomp profile that allows user namespaces; "+
			"inside a launch that hides paths, that one needs --nested", "%sa system call filter forbids namespaces or mounts", cannot).Because(err)
	case err == nil:
		return fault.New("`hermex explain` with the same flags gives the cause", "%sthis host refuses the namespace", cannot)
	}
	return fault.New("a chroot allows none, and a security module or the limits in /proc/sys/user may forbid them", "%sthis host refuses the namespace: %v", cannot, err)
}

// View explains why a step of the view has failed. The error may be nil, as for NoNamespace.
func View(spec *child.Spec, index int, err error) *fault.Error {
	cause := any(err)
	if err == nil {
		cause = "the kernel refused"
	}
	switch step := spec.View.Step(index); step.Op {
	case mounts.Join, mounts.User, mounts.Begin:
		return NoNamespace(spec.View.NeedsOneThread(), spec.Network, err)
	case mounts.Enter:
		return BadDir(step.Path, cause)
	case mounts.Lock:
		return fault.New("use a kernel with seccomp filters", "cannot keep the child among its mounts: %v", cause)
	default:
		if errors.Is(err, syscall.ENOSPC) {
			return fault.New("choose a smaller workspace, or protect whole folders", "the rules need more mounts than the kernel's fs.mount-max of %s", Sysctl("fs/mount-max"))
		}
		return fault.New("start again if it has just changed; `hermex explain` shows the rules", "cannot mount on %q: %v", step.Path, cause)
	}
}
