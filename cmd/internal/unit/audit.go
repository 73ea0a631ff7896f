package unit

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// audit compares the profile of one step, flags and all, with what the unit needs.
func (d *draft) audit(c *command, p *profile) error {
	if len(p.audited) == 0 {
		d.warnOfDropped(p)
	}
	d.warnOfReferences(c, p)
	// The rest looks at no more of a command than this.
	kind := c.key + c.prefix
	if slices.Contains(p.audited, kind) {
		return nil
	}
	p.audited = append(p.audited, kind)
	d.auditCredentials(c, p)
	d.auditFiles(c, p)
	d.auditProxy(p)
	d.auditRecord(c, p)
	if err := cmp.Or(d.auditNetwork(c, p), d.auditSandbox(c, p), d.auditPaths(c, p)); err != nil {
		return err
	}
	if c.key != "ExecStart" {
		return nil
	}
	const passThem = `put "systemd" in the profile's use, and keep these names out of its deny`
	promised, key := d.promised()
	if names := p.missing(promised...); len(names) > 0 {
		return cli.Errorf(passThem, "%s needs %s, which profile %s drops", key, strings.Join(names, " and "), p.name)
	}
	if names := p.missing("LISTEN_FDS", "LISTEN_PID"); len(names) > 0 && d.activated && d.value("StandardInput") != "socket" {
		d.doom(passThem, "socket activation needs %s, which profile %s drops", strings.Join(names, " and "), p.name)
	}
	d.warnOfInputAndOutput(p)
	if d.value("Type") == "forking" {
		return d.auditForking(p)
	}
	return cmp.Or(d.auditBus(p), d.auditSurvivors(p), d.auditDaemons(p))
}

func (d *draft) warnOfInputAndOutput(p *profile) {
	output, _, _ := strings.Cut(d.value("StandardOutput"), ":")
	if output == "" && d.value("StandardInput") == "socket" {
		output = "socket"
	}
	// The journal gets the line that counts what was redacted, so there the operator learns of it when it happens.
	toJournal := strings.HasPrefix(d.value("StandardError"), "journal")
	if p.Redact && !toJournal && slices.Contains([]string{"file", "truncate", "append", "socket", "fd"}, output) {
		d.warn("if that output is data, do without redact; if it is a log, set StandardError=journal",
			"profile %s redacts what %s writes to its %s, and hermex's warnings go there too", p.name, cli.Printable(d.names[0]), map[bool]string{true: "socket", false: "file"}[output == "socket"])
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
	given := d.manager().variables()
	for _, name := range wanted {
		_, inUnit := d.variables[name]
		if _, inManager := given[name]; name != "" && !inUnit && !inManager && d.unread == nil && d.Declared {
			d.warn("see to its need and to its secrets from env; unless systemd sets that variable, the service does not start", "profile %s takes a variable that %s does not set", p.name, cli.Printable(d.names[0]))
		}
	}
}

// auditSurvivors is for a service such as sshd, cron or Docker, whose children are the work of others and outlive it.
func (d *draft) auditSurvivors(p *profile) error {
	if !d.sparesChildren() {
		return nil
	}
	if p.isShielded() && !d.has("NoNewPrivileges") {
		d.warn("if they need that, do without the shield, and without paths and network",
			"the logins, jobs or containers that %s starts are behind the shield of profile %s too, where sudo gains nothing and root cannot mount", cli.Printable(d.names[0]), p.name)
	}
	if p.stays() && p.Leftovers == "" {
		keep := `set leftovers = "keep" in the profile, unless it has hosts or a scratch home`
		if cli.HasNetwork(p.Profile) {
			keep = "do without network, which ends with the service"
		}
		return cli.Errorf(keep+`; leftovers = "end" accepts that they are ended`,
			"KillMode=%s lets the service's children outlive it, and under profile %s hermex would end them", d.value("KillMode"), p.name)
	}
	return nil
}

// auditOwn audits a command that starts hermex itself, unless its profile depends on a specifier, a variable or a wrapper.
func (d *draft) auditOwn(c *command) error {
	words := c.arguments()
	if words[0].text != "run" {
		return nil
	}
	if end := slices.IndexFunc(words, func(w word) bool { return w.text == "--" }); end >= 0 {
		words = words[:end]
	}
	var args []string
	for _, w := range words[1:] {
		text, known := c.literal(w)
		if !known {
			return nil
		}
		args = append(args, text)
	}
	p, err := d.profileOf(args)
	if err != nil {
		return cli.Because(err, "%v", c.setting)
	}
	if (c.key == "ExecReload" || c.key == "ExecStop") && p.isShielded() && !p.MaySignal && (!p.Uses("service") || p.Uses("sealed")) {
		d.warn("add --may-signal to it", "%v is behind the shield, so it cannot signal the service", c.setting)
	}
	return d.audit(c, p)
}

func (d *draft) auditCredentials(c *command, p *profile) {
	if p.viaCredentials {
		d.loaded = append(d.loaded, cli.LoadableFiles(p.Profile)...)
	}
	d.auditOptional(p)
	// A declared service would hear this at each apply. For a reload or a stop, the journal says it when it happens.
	if p.optionalCredentials && (len(p.credentials()) > 0 || !d.asRoot(c)) && (!d.Declared || c.key == "ExecCondition") {
		d.warn("move what needs them to a step that starts the service", "systemd may give %s= no credentials, and that step of %s then runs without the secrets that come from them", c.key, cli.Printable(d.names[0]))
	}
	for _, name := range p.credentials() {
		if p.insistsOn(name) && !slices.ContainsFunc(d.credentials(), func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches || strings.HasPrefix(name, pattern+"_") // a folder's files are loaded as NAME_FILE
		}) {
			d.doom("give the service a LoadCredential= of that name", "profile %s reads the credential %s, which %s does not load", p.name, cli.Word(name), cli.Printable(d.names[0]))
		}
	}
	files := slices.Clone(p.EnvFile)
	for _, source := range p.Secrets {
		files = append(files, source.File)
	}
	if d.switchesUser() && slices.ContainsFunc(files, func(file string) bool { return !cli.FitsLoadCredential(file) }) {
		d.warn("give it a plainer path", "a file of profile %s has a space or a backslash in its path, so it is no credential, and the service's user has to read it", p.name)
	}
}

// auditFiles looks for the files of a profile that are missing, or that the step has to read itself and may not.
func (d *draft) auditFiles(c *command, p *profile) {
	if len(d.UnitPath) > 0 || d.Early {
		return // these units are another system's, as in a Nix build, and so are the files
	}
	loadable := cli.LoadableFiles(p.Profile)
	audit := func(what, file string, whole, optional bool) {
		if !path.IsAbs(file) || depth([]string{"/dev/fd", "/dev/stdin", "/proc", "/run/credentials"}, file) > 0 {
			return // it means another file to the service
		}
		loaded := whole && p.viaCredentials && slices.Contains(loadable, file)
		_, err := os.Stat(d.Root.Host(file))
		switch missing := errors.Is(err, fs.ErrNotExist) && !optional; {
		case missing && d.Declared && d.Root == "" && loaded: // the check of the profile names it
		case missing && loaded && d.Root == "":
			d.warn("create it, or correct its path; until then the service fails with 243/CREDENTIALS", "%s does not exist", what)
		case missing:
			d.warn("create it before the service starts, or correct its path", "%s does not exist", what)
		case !loaded && !d.asRoot(c) && d.Root.closedToOthers(file, 0o004):
			d.warn("let that user read it, or have systemd load the secret as a credential, from a file of its own",
				"the service's user has to read %s, and may be unable to", what)
		}
	}
	// A secret's path is not shown, since people put the secret itself there by mistake.
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		audit("the file of the secret "+cli.Word(name), p.Secrets[name].File, true, p.Secrets[name].Optional)
		audit("the env_file of the secret "+cli.Word(name), p.Secrets[name].EnvFile, false, p.Secrets[name].Optional)
	}
	for _, file := range p.EnvFile {
		audit("the env file "+cli.Word(file), file, true, false)
	}
	audit("the stdin_file of profile "+p.name, p.StdinFile, false, false)
}

// auditForking refuses what hermex does only while its child lives, since that child exits as soon as the daemon is up.
func (d *draft) auditForking(p *profile) error {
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
			d.warn("if it reads the file later, "+foreground, "with Type=forking, the file of the secret %s lasts only until the daemon has forked", cli.Word(name))
		}
	}
	return nil
}
