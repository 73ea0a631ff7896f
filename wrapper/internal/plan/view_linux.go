package plan

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

// checkView refuses what would fail inside the view, or lead out of it.
func checkView(in Input, spec *child.Spec, f files, prog program, warnings *fault.Warnings) error {
	view, dir := f.view, f.dir
	if e := view.StateOf(dir); e.State == paths.Hidden && e.Path != paths.Real(dir) && !showsBelow(view, paths.Real(dir)) {
		return fault.New("work in another folder, or add --writable "+dir, "cannot work in %q, which is hidden by %s", dir, e.Rule)
	}
	if program := prog.path; program != "" && prog.missing == nil && !prog.own {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		if e := view.StateOf(program); e.State == paths.Hidden {
			return fault.New("add --read-only "+filepath.Dir(paths.Real(program)), "cannot run %s, which is hidden by %s", fault.Name(prog.path), e.Rule).WithStatus(fault.NotRunnable)
		}
	}
	for _, fd := range slices.Concat(in.Way.Streams, spec.KeepFD) {
		var info unix.Stat_t
		if unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
			return fault.New(howToWithhold(fd), "descriptor %d is a folder, through which the child could reach every hidden path", fd)
		}
	}
	if err := view.Foresee(dir); err != nil {
		return err
	}
	for _, warning := range view.Warnings() {
		warnings.Add(warning.Hint, "%s", warning.Message)
	}
	warnOfView(in, spec, warnings)
	return checkNamespaces(spec, in.Explain)
}

// howToWithhold is the hint for a descriptor that the child must not get. keep_fd has no say over the standard streams.
func howToWithhold(fd int) string {
	if fd > 2 {
		return "close it, or take it out of keep_fd"
	}
	return "take away the redirect of standard " + [...]string{"input", "output", "error"}[fd] + ", or lead it to another file"
}

func showsBelow(view paths.View, folder string) bool {
	return slices.ContainsFunc(view.Entries(), func(e paths.Entry) bool { return e.Exists && e.State != paths.Hidden && paths.Within(e.Path, folder) })
}

func warnOfView(in Input, spec *child.Spec, warnings *fault.Warnings) {
	if shield.Has(shield.Any) && spec.View.NeedsOneThread() {
		warnings.Add("give hermex CAP_SYS_ADMIN too, as with AmbientCapabilities=, and add --shield required, which keeps it from the child",
			"the child's capabilities count only inside the user namespace in which its paths and the files of its secrets are hidden")
	}
	if name := in.Profile.Name; (name == "sealed" || name == "private") && !in.Profile.Uses(name) {
		warnings.Add(`add use = ["`+name+`"] to it, or rename it`, "the manifest's profile %s takes the place of the built-in one, whose paths are not hidden", name)
	}
	if !spec.Sealed || spec.Network || spec.Shield == 0 || shield.ClosesAbstractSockets(spec.Shield) {
		return
	}
	// A listening socket has this flag, and an abstract one has an @ before its name.
	sockets, err := os.ReadFile("/proc/net/unix")
	listens := func(line string) bool { return strings.Contains(line, " 00010000 ") && strings.Contains(line, " @") }
	if in.Explain || err != nil || slices.ContainsFunc(strings.Split(string(sockets), "\n"), listens) {
		warnings.Add("use Linux 6.12 or later", "this kernel cannot close abstract sockets, such as that of X11, so they stay open to the child")
	}
}

var namespacesWork, networksWork atomic.Bool

// checkNamespaces tries them for an explanation, and where a filter might kill the launch for
// trying. Any other launch finds out by itself.
func checkNamespaces(spec *child.Spec, explaining bool) error {
	works, user := &namespacesWork, spec.View.NeedsOneThread()
	if spec.Network {
		works, user = &networksWork, !shield.MayMakeNetwork()
	}
	if !mounts.Supported() {
		return fault.New("do without them on this machine", "hide, read_only, writable and network are not available on %s", runtime.GOARCH)
	}
	if works.Load() || !explaining && !filter.Active() {
		return nil
	}
	if err := mounts.Try(user, spec.Network); err != nil {
		return diagnose.NoNamespace(user, spec.Network, err)
	}
	works.Store(true)
	return nil
}

// checkHidden refuses a launch in which the child could read the file behind a secret with hosts.
func checkHidden(name string, in Input, spec *child.Spec, view paths.View, warnings *fault.Warnings) error {
	from, _ := in.OriginOf(in.Profile.Secrets[name]) // a variable and a command have no path
	info, err := os.Stat(from.Path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if view.StateOf(from.Path).State != paths.Hidden {
		return fault.New("name a file by its own path, and one that git does not track", "it has hosts, but its file cannot be hidden from the child")
	}
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		warnings.Add("remove the other names, or hide them", "the file of secret %s has another hard link, which is not hidden", fault.Name(name))
	}
	if stdin, isFile := in.Stdin.(*os.File); isFile {
		if other, err := stdin.Stat(); err == nil && os.SameFile(info, other) {
			return fault.New("give it another input", "it has hosts, but its file is the child's standard input")
		}
	}
	for _, fd := range slices.Concat(in.Way.Streams, spec.KeepFD) {
		if osfile.Same(from.Path, "/proc/self/fd/"+strconv.Itoa(fd)) {
			return fault.New(howToWithhold(fd), "it has hosts, but the child would have its file as descriptor %d", fd)
		}
	}
	return nil
}
