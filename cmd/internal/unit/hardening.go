package unit

import (
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file reads what a unit's hardening allows, whatever the profile is.

// bound returns the places at which a key such as BindPaths mounts something.
func (s *service) bound(key string) (targets []string) {
	for _, bind := range s.words(key) {
		parts := strings.Split(bind, ":")
		targets = append(targets, parts[min(1, len(parts)-1)])
	}
	return targets
}

// hides returns the key that takes a file out of the service's sight, or "".
func (s *service) hides(file string) string {
	shown := slices.Concat(s.bound("BindPaths"), s.bound("BindReadOnlyPaths"))
	if depth(s.words("InaccessiblePaths"), file) > 0 {
		return "InaccessiblePaths"
	}
	hidden, temporary := s.words("TemporaryFileSystem"), []string{"/tmp", "/var/tmp"}
	switch visible := depth(shown, file); {
	case depth(hidden, file) > visible:
		return "TemporaryFileSystem"
	case s.has("ProtectHome") && s.value("ProtectHome") != "read-only" && depth([]string{"/home", "/root", "/run/user"}, file) > visible:
		return "ProtectHome"
	case s.has("PrivateTmp") && depth(temporary, file) > visible:
		return "PrivateTmp"
	case s.has("DynamicUser") && depth(temporary, file) > visible:
		return "DynamicUser"
	}
	return ""
}

// depth returns the length of the longest of the paths that is the file or lies above it, or 0.
func depth(paths []string, file string) (longest int) {
	for _, above := range paths {
		above, _, _ = strings.Cut(strings.TrimLeft(above, "-+"), ":")
		if above != "" && file != "" && cli.Within(above, file) {
			longest = max(longest, len(path.Clean(above)))
		}
	}
	return longest
}

// switchesUser reports whether the service's programs run as another user than root.
func (s *service) switchesUser() bool {
	return !s.user && (s.has("DynamicUser") || s.has("User") && s.value("User") != "root")
}

// asRoot is true of every step of a user's service too. The prefix !! has no effect on today's kernels.
func (s *service) asRoot(c *command) bool {
	return !s.switchesUser() || c.has("+") || c.has("!") && !c.has("!!")
}

// bounds reports whether the unit takes a capability away. Unlike other lists, this one means something when it is empty.
func (s *service) bounds(capability string) bool {
	return !s.holds("CapabilityBoundingSet", capability) &&
		slices.ContainsFunc(s.settings, func(line setting) bool { return line.section == "Service" && line.key == "CapabilityBoundingSet" })
}

// A verdict is what the lines of a list say of an item. A line that starts with ~ takes its items away.
type verdict int

const (
	unlisted verdict = iota
	added
	removed
)

func (s *service) lastSays(key string, names ...string) (v verdict) {
	for _, line := range s.list(key) {
		items, inverted := strings.CutPrefix(line.value, "~")
		if slices.ContainsFunc(strings.Fields(items), func(item string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, item) })
		}) {
			if v = added; inverted {
				v = removed
			}
		}
	}
	return v
}

// holds reports whether a set, such as one of capabilities, has an item. It starts out full if its first line has a ~.
func (s *service) holds(key, item string) bool {
	v := s.lastSays(key, item)
	return v == added || v == unlisted && len(s.list(key)) > 0 && strings.HasPrefix(s.list(key)[0].value, "~")
}

func (s *service) allowsNamespace(kind string) bool {
	allowed := true
	for i, line := range s.list("RestrictNamespaces") {
		items, inverted := strings.CutPrefix(line.value, "~")
		switch listed := slices.Contains(strings.Fields(items), kind); {
		case isOff(line.value), isOn(line.value):
			allowed = isOff(line.value)
		case listed || i == 0:
			allowed = listed != inverted
		}
	}
	return allowed
}

// closes returns the key that keeps the service from leaving a file in a folder, or "".
func (s *service) closes(folder string) string {
	open := depth(slices.Concat(s.writtenFolders(), s.bound("BindPaths")), folder)
	switch hider := s.hides(folder); {
	case hider != "" && (hider != "TemporaryFileSystem" || depth(s.words(hider), folder) > open):
		return hider
	case depth(s.words("ReadOnlyPaths"), folder) > open:
		return "ReadOnlyPaths"
	case open > 0:
	case s.has("DynamicUser"):
		return "DynamicUser"
	case s.has("ProtectHome") && depth([]string{"/home", "/root", "/run/user"}, folder) > 0:
		return "ProtectHome"
	case s.value("ProtectSystem") == "strict", s.value("ProtectSystem") == "full" && cli.Within("/etc", folder), s.has("ProtectSystem") && cli.Within("/usr", folder):
		return "ProtectSystem"
	}
	return ""
}
