package unit

import (
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A hardening says what a unit's settings allow, whatever the profile is.
type hardening struct {
	section
	user bool // it is a service of a user's manager
}

// bound returns the places at which a key such as BindPaths mounts something.
func (h *hardening) bound(key string) (targets []string) {
	for _, bind := range h.words(key) {
		parts := strings.Split(bind, ":")
		targets = append(targets, parts[min(1, len(parts)-1)])
	}
	return targets
}

// hides returns the key that takes a file out of the service's sight, or "".
func (h *hardening) hides(file string) string {
	shown := slices.Concat(h.bound("BindPaths"), h.bound("BindReadOnlyPaths"))
	if depth(h.words("InaccessiblePaths"), file) > 0 {
		return "InaccessiblePaths"
	}
	hidden, temporary := h.words("TemporaryFileSystem"), []string{"/tmp", "/var/tmp"}
	switch visible := depth(shown, file); {
	case depth(hidden, file) > visible:
		return "TemporaryFileSystem"
	case h.has("ProtectHome") && h.value("ProtectHome") != "read-only" && depth([]string{"/home", "/root", "/run/user"}, file) > visible:
		return "ProtectHome"
	case h.has("PrivateTmp") && depth(temporary, file) > visible:
		return "PrivateTmp"
	case h.has("DynamicUser") && depth(temporary, file) > visible:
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
func (h *hardening) switchesUser() bool {
	return !h.user && (h.has("DynamicUser") || h.has("User") && h.value("User") != "root")
}

// asRoot is true of every step of a user's service too. The prefix !! has no effect on today's kernels.
func (h *hardening) asRoot(c *command) bool {
	return !h.switchesUser() || c.has("+") || c.has("!") && !c.has("!!")
}

// bounds reports whether the unit takes a capability away. Unlike other lists, this one means something when it is empty.
func (h *hardening) bounds(capability string) bool {
	return !h.holds("CapabilityBoundingSet", capability) &&
		slices.ContainsFunc(h.settings, func(line setting) bool { return line.section == "Service" && line.key == "CapabilityBoundingSet" })
}

func (h *hardening) allowsNamespace(kind string) bool {
	allowed := true
	for i, line := range h.list("RestrictNamespaces") {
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
func (h *hardening) closes(folder string) string {
	open := depth(slices.Concat(h.writtenFolders(), h.bound("BindPaths")), folder)
	switch hider := h.hides(folder); {
	case hider != "" && (hider != "TemporaryFileSystem" || depth(h.words(hider), folder) > open):
		return hider
	case depth(h.words("ReadOnlyPaths"), folder) > open:
		return "ReadOnlyPaths"
	case open > 0:
	case h.has("DynamicUser"):
		return "DynamicUser"
	case h.has("ProtectHome") && depth([]string{"/home", "/root", "/run/user"}, folder) > 0:
		return "ProtectHome"
	case h.value("ProtectSystem") == "strict", h.value("ProtectSystem") == "full" && cli.Within("/etc", folder), h.has("ProtectSystem") && cli.Within("/usr", folder):
		return "ProtectSystem"
	}
	return ""
}

func (h *hardening) writtenFolders() (folders []string) {
	for _, kind := range [][2]string{{"Runtime", "/run"}, {"State", "/var/lib"}, {"Cache", "/var/cache"}, {"Logs", "/var/log"}} {
		for _, name := range h.words(kind[0] + "Directory") {
			name, _, _ = strings.Cut(name, ":")
			folders = append(folders, path.Join(kind[1], name))
		}
	}
	for _, folder := range h.words("ReadWritePaths") {
		folders = append(folders, path.Clean(strings.TrimLeft(folder, "-+")))
	}
	return folders
}

// closesTemp returns the key that keeps hermex from writing to /tmp, or "".
func (h *hardening) closesTemp() string {
	open := depth(slices.Concat(h.words("ReadWritePaths"), h.words("TemporaryFileSystem"), h.bound("BindPaths")), "/tmp")
	switch {
	case h.has("PrivateTmp") || h.has("DynamicUser"):
	case depth(h.words("InaccessiblePaths"), "/tmp") > 0:
		return "InaccessiblePaths"
	case depth(h.words("ReadOnlyPaths"), "/tmp") > open:
		return "ReadOnlyPaths"
	case h.value("ProtectSystem") == "strict" && open == 0:
		return "ProtectSystem"
	}
	return ""
}

// proxyIsRoot reports whether a step's proxy can do without a user namespace.
func (h *hardening) proxyIsRoot(c *command) bool {
	return !h.user && (c.has("+") || h.asRoot(c) && !slices.ContainsFunc(strings.Fields(networkCapabilities), h.bounds))
}

func (h *hardening) forbidsMounts() bool {
	return h.has("SystemCallFilter") && !h.holds("SystemCallFilter", "@mount")
}

// forbiddenCalls knows only the groups that units are seen to take away. hermex names any other call when it starts.
func (h *hardening) forbiddenCalls() (items []string) {
	if h.forbidsMounts() {
		items = append(items, "@mount", "@sandbox")
	}
	for _, call := range [][]string{{"capset", "@privileged"}, {"pipe2", "@ipc"}, {"@network-io"}, {"setns"}, {"unshare"}} {
		if h.removesCall(call...) {
			items = append(items, call[0])
		}
	}
	return items
}

// removesCall takes a call and its groups. @system-service has each one that is asked about.
func (h *hardening) removesCall(names ...string) bool {
	return h.lastSays("SystemCallFilter", append(names, "@system-service")...) == removed
}

func (h *hardening) allowsFamily(family string) bool {
	return h.value("RestrictAddressFamilies") == "" || h.holds("RestrictAddressFamilies", family)
}

// deniesBind is for IPv4. A rule is "any", or some of FAMILY:PROTOCOL:PORTS.
func (h *hardening) deniesBind(protocol string, port int) bool {
	matches := func(rule string) bool {
		for part := range strings.SplitSeq(rule, ":") {
			low, high, isRange := strings.Cut(part, "-")
			first, _ := strconv.Atoi(low) // a word is no port
			last, _ := strconv.Atoi(high)
			if part != "any" && part != "ipv4" && part != protocol && port != first && (!isRange || port < first || port > last) {
				return false
			}
		}
		return true
	}
	return slices.ContainsFunc(h.words("SocketBindDeny"), matches) && !slices.ContainsFunc(h.words("SocketBindAllow"), matches)
}

func (h *hardening) deniesAddress(address string) bool {
	covers := func(key string) bool {
		return slices.ContainsFunc(h.words(key), func(word string) bool {
			prefix, _ := netip.ParsePrefix(word) // one that is not valid contains nothing
			return word == "any" || word == address || word == "localhost" && address == "127.0.0.1" || prefix.Contains(netip.MustParseAddr(address))
		})
	}
	return covers("IPAddressDeny") && !covers("IPAddressAllow")
}
