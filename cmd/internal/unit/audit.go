package unit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// An auditor knows which audits a step needs, and which it has had.
type auditor struct {
	findings    *findings
	machine     *machine
	service     *service
	environment *environment

	declared, wrappedOnly bool

	audited map[*profile][]string // the kinds of command that have been compared with each
}

// audit compares the profile of one step, flags and all, with what the unit needs.
func (a *auditor) audit(c *command, p *profile) error {
	f, m, s, e := a.findings, a.machine, a.service, a.environment
	if len(a.audited[p]) == 0 {
		warnOfDropped(f, s, e, p, a.wrappedOnly)
	}
	warnOfReferences(f, e, c, p)
	// The rest looks at no more of a command than this.
	kind := c.key + c.prefix
	if slices.Contains(a.audited[p], kind) {
		return nil
	}
	a.audited[p] = append(a.audited[p], kind)
	auditCredentials(f, s, c, p, a.declared)
	auditFiles(f, m, p, s.asRoot(c), a.declared)
	auditProxy(f, m, p)
	auditRecord(f, m, s, e, c, p)
	if err := cmp.Or(auditNetwork(f, m, s, c, p), auditSandbox(f, s, e, c, p), auditPaths(f, m, s, c, p)); err != nil {
		return err
	}
	if c.key != "ExecStart" {
		return nil
	}
	const passThem = `put "systemd" in the profile's use, and keep these names out of its deny`
	promised, key := s.promised()
	if names := p.missing(promised...); len(names) > 0 {
		return cli.Errorf(passThem, "%s needs %s, which profile %s drops", key, strings.Join(names, " and "), p.name)
	}
	if names := p.missing("LISTEN_FDS", "LISTEN_PID"); len(names) > 0 && s.hasSocket() && s.value("StandardInput") != "socket" {
		f.doom(passThem, "socket activation needs %s, which profile %s drops", strings.Join(names, " and "), p.name)
	}
	warnOfInputAndOutput(f, s, e, p, a.declared)
	if s.value("Type") == "forking" {
		return auditForking(f, p)
	}
	return cmp.Or(auditBus(s, p), auditSurvivors(f, s, p), auditDaemons(&s.section, p))
}

func warnOfInputAndOutput(f *findings, s *service, e *environment, p *profile, declared bool) {
	output, _, _ := strings.Cut(s.value("StandardOutput"), ":")
	if output == "" && s.value("StandardInput") == "socket" {
		output = "socket"
	}
	// The journal gets the line that counts what was redacted, so there the operator learns of it when it happens.
	toJournal := strings.HasPrefix(s.value("StandardError"), "journal")
	if p.Redact && !toJournal && slices.Contains([]string{"file", "truncate", "append", "socket", "fd"}, output) {
		f.warn("if that output is data, do without redact; if it is a log, set StandardError=journal",
			"profile %s redacts what %s writes to its %s, and hermex's warnings go there too", p.name, s.title(), map[bool]string{true: "socket", false: "file"}[output == "socket"])
	}
	var wanted []string
	for _, rule := range p.Need {
		wanted = append(wanted, rule.Pattern)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		if !p.Secrets[name].Optional {
			wanted = append(wanted, p.Secrets[name].Env)
		}
	}
	given := e.manager.variables()
	for _, name := range wanted {
		_, inUnit := e.values[name]
		if _, inManager := given[name]; name != "" && !inUnit && !inManager && e.unread == nil && declared {
			f.warn("see to its need and to its secrets from env; unless systemd sets that variable, the service does not start", "profile %s takes a variable that %s does not set", p.name, s.title())
		}
	}
}

// auditSurvivors is for a service such as sshd, cron or Docker, whose children are the work of others and outlive it.
func auditSurvivors(f *findings, s *service, p *profile) error {
	if !s.sparesChildren() {
		return nil
	}
	if p.isShielded() && !s.has("NoNewPrivileges") {
		f.warn("if they need that, do without the shield, and without paths and network",
			"the logins, jobs or containers that %s starts are behind the shield of profile %s too, where sudo gains nothing and root cannot mount", s.title(), p.name)
	}
	if p.stays() && p.Leftovers == "" {
		keep := `set leftovers = "keep" in the profile, unless it has hosts or a scratch home`
		if cli.HasNetwork(p.Profile) {
			keep = "do without network, which ends with the service"
		}
		return cli.Errorf(keep+`; leftovers = "end" accepts that they are ended`,
			"KillMode=%s lets the service's children outlive it, and under profile %s hermex would end them", s.value("KillMode"), p.name)
	}
	return nil
}

// auditForking refuses what hermex does only while its child lives, since that child exits as soon as the daemon is up.
func auditForking(f *findings, p *profile) error {
	const foreground = "start the daemon in the foreground with Type=exec"
	for _, key := range []struct {
		name    string
		set     bool
		instead string
	}{
		{"timeout", p.Timeout > 0, "use RuntimeMaxSec= or TimeoutStartSec= in its place"},
		{"inhibit", p.Inhibit != "", ""},
		{"redact", p.Redact, ""},
		{"hosts", cli.HasHosts(p.Profile), "leave them out, if the daemon may hold the real value"},
		{"network", cli.HasNetwork(p.Profile), "filter by address with IPAddressDeny= and IPAddressAllow= in its place"},
		{"home", p.Home != "", "use RuntimeDirectory= and PrivateTmp= in its place"},
		{"watch", p.Keys()["watch"] != nil, ""},
		{"record", p.records(), ""},
		{"runner", p.Runner == "systemd", "give the unit the limits, as with MemoryMax="},
		{"leftovers", p.Leftovers != "" && p.Leftovers != "keep", ""},
	} {
		if key.set {
			return cli.Errorf(cmp.Or(key.instead, "take it out")+", or "+foreground,
				"Type=forking cannot go with the %s of profile %s, since the daemon outlives the process that hermex starts", key.name, p.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		if p.Secrets[name].AsFile {
			f.warn("if it reads the file later, "+foreground, "with Type=forking, the file of the secret %s lasts only until the daemon has forked", cli.Word(name))
		}
	}
	return nil
}
