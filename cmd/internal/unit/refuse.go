package unit

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file finds the units that would work differently, or not at all, with hermex in front of their programs.

// checkLines refuses what a drop-in could not replace faithfully.
func checkLines(settings []setting) error {
	for _, line := range settings {
		switch {
		case line.section != "Service" || !strings.HasPrefix(line.key, "Exec") || line.key == "ExecPaths" || line.key == "ExecSearchPath":
		case !line.isStep():
			return cli.Errorf("correct its spelling, or upgrade hermex", "%v is not a step that hermex knows, so it would run unwrapped", line)
		case strings.HasSuffix(filepath.Dir(line.file), ".d") && filepath.Ext(line.file) == ".conf" && filepath.Base(line.file) > DropInName:
			return cli.Errorf("give that drop-in a name that sorts before "+DropInName, "%v would apply after hermex's drop-in, and run unwrapped", line)
		}
	}
	return nil
}

func checkKind(s *service, declared bool) error {
	if declared {
		return checkNotGenerated(s.settings)
	}
	return checkInstances(s)
}

// checkInstances refuses a template whose drop-in would replace the commands of an instance.
func checkInstances(s *service) error {
	for _, name := range slices.Sorted(slices.Values(s.tree.kin[s.names[0]])) {
		instance := &service{tree: s.tree}
		own, file := s.tree.resolve(name)
		if own != name || instance.read(own, file) != nil || slices.ContainsFunc(instance.earlier, func(file string) bool {
			return strings.HasSuffix(file, filepath.Join(name+".d", DropInName))
		}) {
			continue
		}
		if !slices.EqualFunc(s.commands, instance.commands, func(a, b command) bool { return a.key == b.key && a.value == b.value }) {
			return cli.Errorf("wrap that instance first", "%s has commands of its own, which the template's drop-in would replace", cli.Word(name))
		}
	}
	return nil
}

// checkNotGenerated is for the generator, which runs beside the others and so cannot read what they write.
func checkNotGenerated(settings []setting) error {
	for _, line := range settings {
		if line.isStep() && isGenerated(line.file) {
			return cli.Errorf("copy that file to /etc/systemd/system, or use `hermex unit`", "%v is written anew at each reload, too late for hermex's generator", line)
		}
	}
	return nil
}

func isGenerated(file string) bool {
	return strings.HasPrefix(file, "/run/systemd/generator") || strings.HasPrefix(file, "/run/systemd/transient")
}

// Go's runtime starts a few threads, and reserves address space that it never uses.
const (
	leastTasks        = 8
	leastAddressSpace = 1 << 30
)

// checkRoom refuses a sandbox in which hermex could not start.
func checkRoom(f *findings, h *hardening, launcher string, manifests []string) error {
	for _, key := range []string{"RootDirectory", "RootImage"} {
		if h.has(key) && h.value(key) != "/" {
			return cli.Errorf("install hermex inside that root, and write `hermex run` into the unit's lines", "%s= gives the service a root of its own, where hermex is out of reach", key)
		}
	}
	for _, key := range []string{"TasksMax", "LimitNPROC"} {
		if softLimit(h.value(key)) < leastTasks {
			return cli.Errorf("raise it to "+strconv.Itoa(leastTasks)+" in a drop-in", "%s= leaves no room for hermex's threads", key)
		}
	}
	if softLimit(h.value("LimitAS")) < leastAddressSpace {
		return cli.Errorf("bound the memory with MemoryMax= in its place", "LimitAS= leaves no room for hermex, which reserves up to 1 GiB of addresses")
	}
	if depth(h.words("NoExecPaths"), launcher) == len(launcher) {
		return cli.Errorf("take it out of there in a drop-in", "NoExecPaths= forbids the service to start %s", cli.Printable(launcher))
	}
	for _, file := range append([]string{launcher}, manifests...) {
		const hint = "keep hermex below /usr and the manifest in /etc/hermex, or add the file to BindReadOnlyPaths="
		switch key := h.hides(file); key {
		case "":
		case "PrivateTmp", "DynamicUser": // whoever tries hermex from a temporary folder wants to see the drop-in
			f.doom(hint, "the service cannot start with this drop-in: %s= hides %s from it", key, cli.Printable(file))
		default:
			return cli.Errorf(hint, "%s= hides %s from the service", key, cli.Printable(file))
		}
	}
	return nil
}

// softLimit reads a number with a unit such as M. Whatever else it is given counts as no limit.
func softLimit(value string) float64 {
	value, _, _ = strings.Cut(value, ":")
	digits := strings.TrimRight(value, "KMGTPE")
	number, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return math.Inf(1)
	}
	if digits != value {
		number *= math.Pow(1024, float64(1+strings.Index("KMGTPE", value[len(digits):])))
	}
	return number
}
