package unit

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file compares a profile's network with a unit. The settings that filter what it needs are in filters.go.

// auditNetwork refuses a step that could not have its network, or would be of no use in there.
func auditNetwork(f *findings, m *machine, s *service, c *command, p *profile) error {
	if !cli.HasNetwork(p.Profile) {
		return nil
	}
	if s.has("PrivateNetwork") && (p.hostPorts() != nil || p.publishes()) {
		if lastValue(s.settings, "Unit", "JoinsNamespaceOf") == "" {
			return cli.Errorf("set PrivateNetwork=no in a drop-in; the profile's network takes its place", "PrivateNetwork= cuts the network of profile %s off from this machine's", p.name)
		}
		f.warn("turn it off, unless the hosts and the clients are inside that network", "PrivateNetwork= cuts the network of profile %s off from this machine's", p.name)
	}
	return cmp.Or(auditFilters(&s.hardening, c, p), auditAddresses(&s.hardening, p), auditTasks(s, c, p), auditPrivileges(f, m, &s.hardening, c, p), auditVisit(f, s, c, p))
}

// auditTasks counts the proxy's threads, and those of a second hermex for a step beside the main process.
func auditTasks(s *service, c *command, p *profile) error {
	least := 2 * leastTasks
	if s.isBesideMain(c.key) {
		least += leastTasks
	}
	for _, key := range []string{"TasksMax", "LimitNPROC"} {
		if softLimit(s.value(key)) < float64(least) {
			return cli.Errorf("raise it by "+strconv.Itoa(3*leastTasks)+" in a drop-in", "%s= leaves no room for the threads of hermex and of the proxy of profile %s", key, p.name)
		}
	}
	return nil
}

const networkCapabilities = sysAdmin + " CAP_NET_ADMIN CAP_NET_RAW CAP_NET_BIND_SERVICE"

func auditPrivileges(f *findings, m *machine, h *hardening, c *command, p *profile) error {
	if !h.user && h.asRoot(c) && !h.proxyIsRoot(c) && h.bounds("CAP_SETFCAP") {
		return cli.Errorf("add CapabilityBoundingSet="+sysAdmin+" CAP_SETFCAP in a drop-in, and hermex takes the first away before the program starts; or give the service a User=",
			"with this CapabilityBoundingSet=, root cannot make the network of profile %s", p.name)
	}
	ports := p.published()
	// The generator runs before the kernel's settings are made.
	if c.key != "ExecStart" || ports == nil || m.early || ports[0] >= m.firstOpenPort() || h.proxyIsRoot(c) && (c.has("+") || !h.has("PrivateUsers")) {
		return nil
	}
	f.doom("use a port from 1024 on, or a socket unit; otherwise run the service as root with "+networkCapabilities+", and without PrivateUsers=",
		"the service may not publish port %d of profile %s", ports[0], p.name)
	return nil
}

// auditVisit is for a step that has to enter the main process's network, as one that asks a server to stop.
func auditVisit(f *findings, s *service, c *command, p *profile) error {
	if !s.isBesideMain(c.key) {
		return nil
	}
	const apart = "%s, so %s= cannot enter the main process's network under profile %s"
	for _, key := range []string{"PrivateUsers", "PrivatePIDs"} {
		if s.has(key) && !c.has("+") {
			return cli.Errorf("set "+key+"=no in a drop-in", apart, key+"= gives each step a namespace of its own", c.key, p.name)
		}
	}
	if !s.asRoot(c) && slices.ContainsFunc(s.commands, func(main command) bool { return main.key == "ExecStart" && s.asRoot(&main) }) {
		return cli.Errorf("give that step the prefix of ExecStart=", apart, "only the main process runs as root", c.key, p.name)
	}
	if !p.MaySignal {
		f.warn("add --may-signal to it", "%v has a network of its own, and does not reach the main process's", c.setting)
	} else if cli.HasHosts(p.Profile) {
		f.warn("if it needs one, move its work to ExecStartPre= or ExecStopPost=", "%s= of %s runs in the main process's network, where its stand-ins do not work", c.key, s.title())
	}
	return nil
}

// auditDaemons is for the main process, with which the network ends.
func auditDaemons(s *section, p *profile) error {
	if cli.HasNetwork(p.Profile) && s.has("RemainAfterExit") && p.Leftovers == "" {
		return cli.Errorf(`if it leaves nothing running, set leftovers = "end" in the profile; otherwise start the daemon in the foreground with Type=exec`,
			"RemainAfterExit= lets the service leave a daemon running, and hermex would end that with the network of profile %s", p.name)
	}
	return nil
}

// auditBus is for a service with a name on a bus, whose socket the network hides.
func auditBus(s *service, p *profile) error {
	if !cli.HasNetwork(p.Profile) || !s.hasBusName() {
		return nil
	}
	places := []string{"/run/dbus", "/var/run/dbus", "/run/dbus/system_bus_socket"}
	if s.user {
		places = []string{"/run/user/*/bus", "$XDG_RUNTIME_DIR/bus"}
	}
	writable, _ := p.Keys()["writable"].([]string)
	readOnly, _ := p.Keys()["read_only"].([]string)
	for _, rule := range slices.Concat(writable, readOnly) {
		if slices.ContainsFunc(places, func(place string) bool { matches, _ := path.Match(place, path.Clean(rule)); return matches }) {
			return nil
		}
	}
	return cli.Errorf(`add "`+places[0]+`" to the profile's writable; the daemons on the bus can then reach other hosts for the service`,
		"the service needs its bus, which the network of profile %s hides", p.name)
}

func auditProxy(f *findings, m *machine, p *profile) {
	if !p.hasProxy() {
		return
	}
	if file, found := m.proxy(); !found {
		f.doom("install it there, from the same release as hermex", "profile %s needs %s, which is missing", p.name, cli.Printable(file))
	}
}
