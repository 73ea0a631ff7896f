package manager

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// A placement says where a scope goes, and what limits it gets. A scope cannot lie inside a unit, so
// its child leaves the caller's cgroup. It stays in the caller's slice if it can, and gets a copy
// of each limit that it would lose.
type placement struct {
	slice  string // the slice's folder
	limits limits
}

// place reads /proc and /sys in system, for a scope of the manager that serves uid.
func place(system fs.FS, uid int, asked profile.Limit) (*placement, error) {
	own, top := ownCgroup(system)
	if top == "" {
		return nil, fault.New("the systemd runner needs /proc, cgroup v2 and no cgroup namespace (ProtectControlGroups=private); or use --runner direct",
			"cannot tell which limits a scope would escape: systemd's cgroups are not in view")
	}
	manager, usualSlice := top, "system.slice"
	if uid != 0 {
		manager, usualSlice = fmt.Sprintf("%s/user.slice/user-%d.slice/user@%[2]d.service", top, uid), "app.slice"
	}
	p := &placement{slice: cmp.Or(sliceOf(own, manager), path.Join(manager, usualSlice))}

	here, err := readLimits(system, own)
	there, errThere := readLimits(system, p.slice)
	available, errAvailable := fs.ReadFile(system, path.Join(manager, "cgroup.controllers"))
	if err := cmp.Or(err, errThere); err != nil {
		return nil, unreadableCgroup(err)
	}
	p.limits = here.beyond(there)
	carried := p.limits.files()
	for _, file := range carried {
		if set, isSet := p.limits.sets[file]; isSet && len(set) == 0 {
			return nil, wouldEscape(file, "", "its slice allows nothing of that set")
		} else if !settable(file) {
			return nil, wouldEscape(file, "", "systemd cannot set that on a scope")
		}
	}
	p.limits.impose(asked)
	for _, file := range p.limits.files() {
		switch controller := controllerOf(file); {
		case slices.Contains(strings.Fields(string(available)), controller):
		case errAvailable != nil:
			return nil, unreadableCgroup(errAvailable)
		case slices.Contains(carried, file):
			return nil, wouldEscape(file, "add Delegate="+controller+" to user@.service, or ", "the manager has no "+controller+" controller")
		default:
			return nil, noController(controller)
		}
	}
	return p, nil
}

// ownCgroup returns the folder of this process's cgroup, and that of the system's manager or "".
// A manager keeps itself in init.scope, and in a container that need not be at the root.
func ownCgroup(system fs.FS) (own, top string) {
	text, _ := fs.ReadFile(system, "proc/self/cgroup") // unread, it names no cgroup
	_, line, found := strings.Cut("\n"+string(text), "\n0::")
	line, _, _ = strings.Cut(line, "\n")
	own = path.Join(cgroups, line)
	// In a cgroup namespace, the line may lead to another cgroup's folder.
	members, _ := fs.ReadFile(system, path.Join(own, "cgroup.procs"))
	if !found || !slices.Contains(strings.Fields(string(members)), strconv.Itoa(os.Getpid())) {
		return "", ""
	}
	for group := own; paths.Within(group, cgroups); group = path.Dir(group) {
		if _, err := fs.Stat(system, path.Join(group, "init.scope")); err == nil && !strings.HasPrefix(path.Base(group), "user@") {
			return own, group
		}
	}
	return own, ""
}

// sliceOf returns the folder of the innermost slice of a manager that holds a cgroup, or "".
func sliceOf(group, manager string) (slice string) {
	below, found := strings.CutPrefix(group, manager+"/")
	for name := range strings.SplitSeq(below, "/") {
		if !found || path.Ext(name) != ".slice" {
			break
		}
		slice = path.Join(cmp.Or(slice, manager), name)
	}
	return slice
}

// impose adds the profile's limits. The tighter value wins.
func (l limits) impose(asked profile.Limit) {
	if asked.Memory > 0 {
		l.lower(ceiling{file: "memory.max"}, asked.Memory)
		l.lower(ceiling{file: "memory.swap.max"}, 0) // with swap, the limit would only slow the child down
	}
	if asked.Tasks > 0 {
		l.lower(ceiling{file: "pids.max"}, asked.Tasks)
	}
	if asked.CPU > 0 {
		const microsecondsPerPercent = 10_000
		l.lower(ceiling{file: "cpu.max"}, asked.CPU*microsecondsPerPercent)
	}
}

// confirm catches a limit that systemd has accepted for the scope, and does not enforce.
func (p *placement) confirm(system fs.FS, scope string) error {
	inForce, err := readLimits(system, path.Join(p.slice, scope))
	if err != nil {
		return unreadableCgroup(err)
	}
	has := func(file string) bool {
		_, err := fs.Stat(system, path.Join(p.slice, scope, file))
		return err == nil
	}
	for _, file := range p.limits.beyond(inForce).files() {
		// A kernel that does not count swap has no such file, and the limit on memory still holds.
		if has(file) {
			return fault.New("see the journal for systemd's reason", "systemd did not set %s on the scope", file)
		} else if file != "memory.swap.max" || !has("memory.max") {
			return noController(controllerOf(file))
		}
	}
	return nil
}

func controllerOf(file string) string {
	controller, _, _ := strings.Cut(file, ".")
	return controller
}

func wouldEscape(file, otherFix, why string) error {
	return fault.New(otherFix+"use --runner direct, which keeps the child in this cgroup",
		"a scope would escape the limit %s of the caller's cgroup: %s", file, why)
}

func noController(controller string) error {
	return fault.New("limits need cgroup v2, and for a user Delegate="+controller+" on user@.service",
		"systemd cannot enforce the limit: the scope has no %s controller", controller)
}

func unreadableCgroup(err error) error {
	return fault.New("let this process read /sys/fs/cgroup, or use --runner direct", "cannot read the limits of a cgroup: %v", err)
}
