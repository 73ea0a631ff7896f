package unit

import (
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// auditSandbox looks for hardening that forbids what the profile asks for. The prefix + lifts most of it.
func (d *draft) auditSandbox(c *command, p *profile) error {
	viaLoopback := cli.HasHosts(p.Profile) && !cli.HasNetwork(p.Profile) // auditNetwork has the other proxy
	if viaLoopback && d.deniesAddress("127.0.0.1") {
		d.doom("add IPAddressAllow=localhost, and the addresses of the secret's hosts", "IPAddressDeny= keeps the service from the proxy of profile %s, so its requests hang", p.name)
	}
	if viaLoopback && d.value("RestrictAddressFamilies") != "" && !d.holds("RestrictAddressFamilies", "AF_INET") {
		d.doom("let it allow AF_INET", "RestrictAddressFamilies= keeps the proxy of profile %s from listening, and nothing then starts", p.name)
	}
	if viaLoopback && d.has("PrivateNetwork") {
		d.warn("turn it off, unless the hosts are inside that network", "PrivateNetwork= keeps the proxy of profile %s from the secret's hosts", p.name)
	}
	if c.has("+") {
		return nil
	}
	if p.Keys()["nested"] != nil && c.key == "ExecStart" && (!d.allowsNamespace("user") || !d.allowsNamespace("mnt") || !d.allowsNamespace("pid")) {
		d.warn("if the service has a sandbox of its own, set RestrictNamespaces=no in a drop-in; otherwise set nested = false",
			"RestrictNamespaces= still forbids namespaces that the nested of profile %s allows", p.name)
	}
	if key := d.closesTemp(); key != "" && (cli.HasHosts(p.Profile) || p.Home == "scratch") {
		d.doom("add PrivateTmp=yes, or set TMPDIR in the unit to a folder that the service may write to",
			"%s= leaves no temporary folder for the proxy or the scratch home of profile %s, and nothing then starts", key, p.name)
	}
	switch hasPaths := cli.HasPaths(p.Profile); {
	case cli.HasNetwork(p.Profile): // auditFilters has these
	case hasPaths && (!d.allowsNamespace("mnt") || !d.allowsNamespace("user") && (d.user || !d.asRoot(c) || d.bounds(sysAdmin))):
		fix := "RestrictNamespaces=user mnt"
		if d.has("SystemCallFilter") && !d.holds("SystemCallFilter", "@mount") {
			fix += " and SystemCallFilter=@mount @sandbox"
		}
		does, instead := p.purpose()
		return cli.Errorf("set "+fix+" in a drop-in; or "+instead, "RestrictNamespaces= forbids the namespaces in which profile %s %s", p.name, does)
	case hasPaths && d.has("SystemCallFilter") && !d.holds("SystemCallFilter", "@mount"):
		d.doom("let it allow @mount and @sandbox", "SystemCallFilter= may forbid what the paths of profile %s need, and nothing then starts", p.name)
	case hasPaths && d.has("SystemCallFilter") && (d.lastSays("SystemCallFilter", "@mount") != added || d.lastSays("SystemCallFilter", "@sandbox") != added):
		d.warn("let it allow @mount and @sandbox", "SystemCallFilter= may forbid what the paths of profile %s need, and nothing then starts", p.name)
	case p.Redact && d.lastSays("SystemCallFilter", "@ipc") == removed && d.lastSays("SystemCallFilter", "pipe2") != added:
		d.doom("add SystemCallFilter=pipe2 in a drop-in", "SystemCallFilter=~@ipc forbids the pipes that the redact of profile %s needs, and nothing then starts", p.name)
	}
	return d.auditCapabilities(c, p)
}

// closesTemp returns the key that keeps hermex from writing to /tmp, or "".
func (d *draft) closesTemp() string {
	_, elsewhere := d.variables["TMPDIR"]
	open := depth(slices.Concat(d.words("ReadWritePaths"), d.words("TemporaryFileSystem"), d.bound("BindPaths")), "/tmp")
	switch {
	case elsewhere || d.has("PrivateTmp") || d.has("DynamicUser"):
	case depth(d.words("InaccessiblePaths"), "/tmp") > 0:
		return "InaccessiblePaths"
	case depth(d.words("ReadOnlyPaths"), "/tmp") > open:
		return "ReadOnlyPaths"
	case d.value("ProtectSystem") == "strict" && open == 0:
		return "ProtectSystem"
	}
	return ""
}

const sysAdmin = "CAP_SYS_ADMIN"

// auditCapabilities looks for those that a step would lose. Without CAP_SYS_ADMIN, hermex hides
// paths in a user namespace, where no capability counts for the host's files or ports, and other users have no ids.
func (d *draft) auditCapabilities(c *command, p *profile) error {
	does, instead := p.purpose()
	lend := ", and hermex takes that one away before the program starts; or " + instead
	const ownerless = "the files and connections of other users seem to be nobody's"
	asRoot, bounded := d.asRoot(c), d.bounds(sysAdmin)
	switch {
	case d.user || !cli.HasPaths(p.Profile):
	case !asRoot && d.has("AmbientCapabilities") && (bounded || !d.holds("AmbientCapabilities", sysAdmin)):
		return cli.Errorf("add "+sysAdmin+" to it and to any CapabilityBoundingSet="+lend,
			"AmbientCapabilities= would have no effect in the user namespace in which profile %s %s", p.name, does)
	case !asRoot && d.has("AmbientCapabilities") && d.removesCall("capset", "@privileged"):
		d.doom("add SystemCallFilter=capset in a drop-in", "SystemCallFilter= forbids the call with which hermex takes %s away under profile %s, and nothing then starts", sysAdmin, p.name)
	case asRoot && bounded && !d.holds("CapabilityBoundingSet", "CAP_SETFCAP"):
		return cli.Errorf("add "+sysAdmin+" to it"+lend,
			"with this CapabilityBoundingSet=, root cannot make the namespace in which profile %s %s", p.name, does)
	case asRoot && bounded:
		d.warn("add "+sysAdmin+" to it"+lend,
			"with this CapabilityBoundingSet=, profile %s %s in a user namespace, where root's other capabilities have no effect, and "+ownerless, p.name, does)
	case !asRoot && c.key == "ExecStart" && !d.has("AmbientCapabilities") && !d.has("PrivateUsers"):
		d.warn("if it records or checks owners, as a backup does, add "+sysAdmin+" to its AmbientCapabilities= and any CapabilityBoundingSet=, which hermex takes away; PrivateUsers=yes accepts it",
			"for %s, profile %s %s in a user namespace, where "+ownerless, cli.Printable(d.names[0]), p.name, does)
	}
	return nil
}

// lendsSysAdmin reports whether the unit gives hermex that capability for a profile's paths. The
// shield then has to stay up, or the program would get it once the profile loses its paths.
func (d *draft) lendsSysAdmin(p *profile) bool {
	return cli.HasPaths(p.Profile) && p.Shield != "off" && (d.holds("AmbientCapabilities", sysAdmin) || d.lastSays("CapabilityBoundingSet", sysAdmin) == added)
}
