package unit

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file compares a profile's network with a unit. The settings that filter what it needs are in filters.go.

// auditNetwork refuses a step that could not have its network, or would be of no use in there.
func (d *draft) auditNetwork(c *command, p *profile) error {
	if !cli.HasNetwork(p.Profile) {
		return nil
	}
	if d.has("PrivateNetwork") && (p.hostPorts() != nil || p.publishes()) {
		if lastValue(d.settings, "Unit", "JoinsNamespaceOf") == "" {
			return cli.Errorf("set PrivateNetwork=no in a drop-in; the profile's network takes its place", "PrivateNetwork= cuts the network of profile %s off from this machine's", p.name)
		}
		d.warn("turn it off, unless the hosts and the clients are inside that network", "PrivateNetwork= cuts the network of profile %s off from this machine's", p.name)
	}
	return cmp.Or(d.auditFilters(c, p), d.auditAddresses(p), d.auditTasks(c, p), d.auditPrivileges(c, p), d.auditVisit(c, p))
}

// auditTasks counts the proxy's threads, and those of a second hermex for a step beside the main process.
func (d *draft) auditTasks(c *command, p *profile) error {
	least := 2 * leastTasks
	if d.isBesideMain(c.key) {
		least += leastTasks
	}
	for _, key := range []string{"TasksMax", "LimitNPROC"} {
		if softLimit(d.value(key)) < float64(least) {
			return cli.Errorf("raise it by "+strconv.Itoa(3*leastTasks)+" in a drop-in", "%s= leaves no room for the threads of hermex and of the proxy of profile %s", key, p.name)
		}
	}
	return nil
}

const networkCapabilities = sysAdmin + " CAP_NET_ADMIN CAP_NET_RAW CAP_NET_BIND_SERVICE"

// proxyIsRoot reports whether a step's proxy can do without a user namespace.
func (d *draft) proxyIsRoot(c *command) bool {
	return !d.user && (c.has("+") || d.asRoot(c) && !slices.ContainsFunc(strings.Fields(networkCapabilities), d.bounds))
}

func (d *draft) auditPrivileges(c *command, p *profile) error {
	if !d.user && d.asRoot(c) && !d.proxyIsRoot(c) && d.bounds("CAP_SETFCAP") {
		return cli.Errorf("add CapabilityBoundingSet="+sysAdmin+" CAP_SETFCAP in a drop-in, and hermex takes the first away before the program starts; or give the service a User=",
			"with this CapabilityBoundingSet=, root cannot make the network of profile %s", p.name)
	}
	ports := p.published()
	// The generator runs before the kernel's settings are made.
	if c.key != "ExecStart" || ports == nil || d.Early || ports[0] >= d.firstOpenPort() || d.proxyIsRoot(c) && (c.has("+") || !d.has("PrivateUsers")) {
		return nil
	}
	d.doom("use a port from 1024 on, or a socket unit; otherwise run the service as root with "+networkCapabilities+", and without PrivateUsers=",
		"the service may not publish port %d of profile %s", ports[0], p.name)
	return nil
}

// firstOpenPort is the lowest that needs no capability.
func (d *draft) firstOpenPort() int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start")
	if port, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && d.Root == "" && len(d.UnitPath) == 0 {
		return port
	}
	return 1024
}

// auditVisit is for a step that has to enter the main process's network, as one that asks a server to stop.
func (d *draft) auditVisit(c *command, p *profile) error {
	if !d.isBesideMain(c.key) {
		return nil
	}
	const apart = "%s, so %s= cannot enter the main process's network under profile %s"
	for _, key := range []string{"PrivateUsers", "PrivatePIDs"} {
		if d.has(key) && !c.has("+") {
			return cli.Errorf("set "+key+"=no in a drop-in", apart, key+"= gives each step a namespace of its own", c.key, p.name)
		}
	}
	if !d.asRoot(c) && slices.ContainsFunc(d.commands, func(main command) bool { return main.key == "ExecStart" && d.asRoot(&main) }) {
		return cli.Errorf("give that step the prefix of ExecStart=", apart, "only the main process runs as root", c.key, p.name)
	}
	if !p.MaySignal {
		d.warn("add --may-signal to it", "%v has a network of its own, and does not reach the main process's", c.setting)
	} else if cli.HasHosts(p.Profile) {
		d.warn("if it needs one, move its work to ExecStartPre= or ExecStopPost=", "%s= of %s runs in the main process's network, where its stand-ins do not work", c.key, cli.Printable(d.names[0]))
	}
	return nil
}

// auditDaemons is for the main process, with which the network ends.
func (d *draft) auditDaemons(p *profile) error {
	if cli.HasNetwork(p.Profile) && d.has("RemainAfterExit") && p.Leftovers == "" {
		return cli.Errorf(`if it leaves nothing running, set leftovers = "end" in the profile; otherwise start the daemon in the foreground with Type=exec`,
			"RemainAfterExit= lets the service leave a daemon running, and hermex would end that with the network of profile %s", p.name)
	}
	return nil
}

// auditBus is for a service with a name on a bus, whose socket the network hides.
func (d *draft) auditBus(p *profile) error {
	if !cli.HasNetwork(p.Profile) || d.value("Type") != "dbus" && !d.has("BusName") {
		return nil
	}
	places := []string{"/run/dbus", "/var/run/dbus", "/run/dbus/system_bus_socket"}
	if d.user {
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

// proxy returns the hermex-proxy that the launcher would start, and whether that exists.
func (d *draft) proxy() (file string, found bool) {
	launcher := d.Launcher
	if target, err := filepath.EvalSymlinks(launcher); err == nil && d.Root == "" {
		launcher = target
	}
	folders := []string{path.Dir(launcher), "/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"}
	if slices.Contains(folders[1:], folders[0]) {
		folders = folders[1:]
	}
	// Units from another place, or a hermex that is still to be installed, say nothing of the files.
	known := (len(d.UnitPath) == 0 || d.Root != "") && d.Root.isProgram(d.Launcher)
	for _, folder := range folders {
		if file := path.Join(folder, "hermex-proxy"); known && d.Root.isProgram(file) {
			return file, true
		}
	}
	return path.Join(path.Dir(launcher), "hermex-proxy"), !known
}

func (d *draft) auditProxy(p *profile) {
	if !p.hasProxy() {
		return
	}
	if file, found := d.proxy(); !found {
		d.doom("install it there, from the same release as hermex", "profile %s needs %s, which is missing", p.name, cli.Printable(file))
	}
}
