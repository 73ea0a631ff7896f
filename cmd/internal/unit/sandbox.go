package unit

import (
	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// auditSandbox looks for hardening that forbids what the profile asks for. The prefix + lifts most of it.
func auditSandbox(f *findings, s *service, e *environment, c *command, p *profile) error {
	viaLoopback := cli.HasHosts(p.Profile) && !cli.HasNetwork(p.Profile) // auditNetwork has the other proxy
	if viaLoopback && s.deniesAddress("127.0.0.1") {
		f.doom("add IPAddressAllow=localhost, and the addresses of the secret's hosts", "IPAddressDeny= keeps the service from the proxy of profile %s, so its requests hang", p.name)
	}
	if viaLoopback && !s.allowsFamily("AF_INET") {
		f.doom("let it allow AF_INET", "RestrictAddressFamilies= keeps the proxy of profile %s from listening, and nothing then starts", p.name)
	}
	if viaLoopback && s.has("PrivateNetwork") {
		f.warn("turn it off, unless the hosts are inside that network", "PrivateNetwork= keeps the proxy of profile %s from the secret's hosts", p.name)
	}
	if c.has("+") {
		return nil
	}
	if p.Keys()["nested"] != nil && c.key == "ExecStart" && (!s.allowsNamespace("user") || !s.allowsNamespace("mnt") || !s.allowsNamespace("pid")) {
		f.warn("if the service has a sandbox of its own, set RestrictNamespaces=no in a drop-in; otherwise set nested = false",
			"RestrictNamespaces= still forbids namespaces that the nested of profile %s allows", p.name)
	}
	_, elsewhere := e.values["TMPDIR"]
	if key := s.closesTemp(); key != "" && !elsewhere && (cli.HasHosts(p.Profile) || p.Home == "scratch") {
		f.doom("add PrivateTmp=yes, or set TMPDIR in the unit to a folder that the service may write to",
			"%s= leaves no temporary folder for the proxy or the scratch home of profile %s, and nothing then starts", key, p.name)
	}
	switch hasPaths := cli.HasPaths(p.Profile); {
	case cli.HasNetwork(p.Profile): // auditFilters has these
	case hasPaths && (!s.allowsNamespace("mnt") || !s.allowsNamespace("user") && (s.user || !s.asRoot(c) || s.bounds(sysAdmin))):
		fix := "RestrictNamespaces=user mnt"
		if s.forbidsMounts() {
			fix += " and SystemCallFilter=@mount @sandbox"
		}
		does, instead := p.purpose()
		return cli.Errorf("set "+fix+" in a drop-in; or "+instead, "RestrictNamespaces= forbids the namespaces in which profile %s %s", p.name, does)
	case hasPaths && s.forbidsMounts():
		f.doom("let it allow @mount and @sandbox", "SystemCallFilter= may forbid what the paths of profile %s need, and nothing then starts", p.name)
	case hasPaths && s.has("SystemCallFilter") && (s.lastSays("SystemCallFilter", "@mount") != added || s.lastSays("SystemCallFilter", "@sandbox") != added):
		f.warn("let it allow @mount and @sandbox", "SystemCallFilter= may forbid what the paths of profile %s need, and nothing then starts", p.name)
	case p.Redact && s.lastSays("SystemCallFilter", "@ipc") == removed && s.lastSays("SystemCallFilter", "pipe2") != added:
		f.doom("add SystemCallFilter=pipe2 in a drop-in", "SystemCallFilter=~@ipc forbids the pipes that the redact of profile %s needs, and nothing then starts", p.name)
	}
	return auditCapabilities(f, s, c, p)
}

const sysAdmin = "CAP_SYS_ADMIN"

// auditCapabilities looks for those that a step would lose. Without CAP_SYS_ADMIN, hermex hides
// paths in a user namespace, where no capability counts for the host's files or ports, and other users have no ids.
func auditCapabilities(f *findings, s *service, c *command, p *profile) error {
	does, instead := p.purpose()
	lend := ", and hermex takes that one away before the program starts; or " + instead
	const ownerless = "the files and connections of other users seem to be nobody's"
	asRoot, bounded := s.asRoot(c), s.bounds(sysAdmin)
	switch {
	case s.user || !cli.HasPaths(p.Profile):
	case !asRoot && s.has("AmbientCapabilities") && (bounded || !s.holds("AmbientCapabilities", sysAdmin)):
		return cli.Errorf("add "+sysAdmin+" to it and to any CapabilityBoundingSet="+lend,
			"AmbientCapabilities= would have no effect in the user namespace in which profile %s %s", p.name, does)
	case !asRoot && s.has("AmbientCapabilities") && s.removesCall("capset", "@privileged"):
		f.doom("add SystemCallFilter=capset in a drop-in", "SystemCallFilter= forbids the call with which hermex takes %s away under profile %s, and nothing then starts", sysAdmin, p.name)
	case asRoot && bounded && !s.holds("CapabilityBoundingSet", "CAP_SETFCAP"):
		return cli.Errorf("add "+sysAdmin+" to it"+lend,
			"with this CapabilityBoundingSet=, root cannot make the namespace in which profile %s %s", p.name, does)
	case asRoot && bounded:
		f.warn("add "+sysAdmin+" to it"+lend,
			"with this CapabilityBoundingSet=, profile %s %s in a user namespace, where root's other capabilities have no effect, and "+ownerless, p.name, does)
	case !asRoot && c.key == "ExecStart" && !s.has("AmbientCapabilities") && !s.has("PrivateUsers"):
		f.warn("if it records or checks owners, as a backup does, add "+sysAdmin+" to its AmbientCapabilities= and any CapabilityBoundingSet=, which hermex takes away; PrivateUsers=yes accepts it",
			"for %s, profile %s %s in a user namespace, where "+ownerless, s.title(), p.name, does)
	}
	return nil
}
