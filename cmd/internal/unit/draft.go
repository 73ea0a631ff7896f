package unit

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A draft is a drop-in in the making.
type draft struct {
	Options
	machine     *machine
	service     *service
	environment *environment
	resolver    *resolver
	auditor     *auditor
	findings    *findings

	stepFlags map[string][]string // a step may have thousands of lines
	lines     []string
}

func newDraft(argument string, o Options) (*draft, error) {
	o = o.Open()
	s, err := load(argument, &o)
	if err != nil {
		return nil, err
	}
	m := &machine{root: o.Root, launcher: o.Launcher, search: o.SearchPath, foreign: len(o.UnitPath) > 0, early: o.Early}
	e, f := readEnvironment(s, &o), &findings{warned: map[string]bool{}}
	a := &auditor{findings: f, machine: m, service: s, environment: e, declared: o.Declared, wrappedOnly: o.WrappedOnly, audited: map[*profile][]string{}}
	return &draft{Options: o, machine: m, service: s, environment: e, resolver: newResolver(&o, e.values), auditor: a, findings: f, stepFlags: map[string][]string{}}, nil
}

func (d *draft) add(key, value string) {
	d.lines = append(d.lines, key+"="+value+"\n")
}

// replace puts a line in the place of the service's command number i.
func (d *draft) replace(i int, line string) {
	key := d.service.commands[i].key
	if i == 0 || d.service.commands[i-1].key != key {
		d.add(key, "") // an empty assignment takes the unit's own lines away
	}
	d.add(key, line)
}

func (d *draft) wrapAll() error {
	given, err := d.resolver.resolve(d.Flags)
	if err != nil {
		return err
	}
	s := d.service
	if err := cmp.Or(checkLines(s.settings), checkKind(s, d.Declared), checkRoom(d.findings, &s.hardening, d.Launcher, given.files())); err != nil {
		return err
	}
	auditSetUp(d.findings, s, &d.Options, given)
	for i := range s.commands {
		line, err := d.wrap(&s.commands[i], given)
		if err != nil {
			return err
		}
		d.replace(i, line)
	}
	d.letHermexRun(given)
	// Otherwise the journal would credit every program's output to hermex.
	main := s.commands[max(0, slices.IndexFunc(s.commands, func(c command) bool { return c.key == "ExecStart" }))]
	if name := path.Base(main.program); s.value("SyslogIdentifier") == "" && !main.startsHermex(d.Launcher) && fitsOnALine(name) {
		d.add("SyslogIdentifier", name)
	}
	return nil
}

// letHermexRun is for a unit that lists the only programs which it may start.
func (d *draft) letHermexRun(p *profile) {
	programs := []string{d.Launcher}
	if p.hasProxy() {
		proxy, _ := d.machine.proxy() // auditProxy tells if it is missing
		programs = append(programs, proxy)
	}
	for _, program := range programs {
		if depth(d.service.words("NoExecPaths"), program) > depth(d.service.words("ExecPaths"), program) {
			d.add("ExecPaths", quote(escapeSpecifiers(program)))
		}
	}
}

func (d *draft) wrap(c *command, given *profile) (string, error) {
	if c.startsHermex(d.Launcher) {
		d.findings.warn("change the line itself to give it another profile", "%v already starts hermex, and keeps its own flags", c.setting)
		return joinRaw(nil, c.words), d.auditOwn(c)
	}
	file, err := findProgram(d.findings, d.machine, &d.service.section, c)
	if err != nil {
		return "", err
	}
	flags, known := d.stepFlags[c.key]
	if !known {
		flags = flagsFor(d.service, d.environment, c.key, given, d.Flags)
		d.stepFlags[c.key] = flags
	}
	p, err := d.resolver.profileOf(flags)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(checkListed(c, p), d.auditor.audit(c, p)); err != nil {
		return "", err
	}
	var written []string
	if given.Uses("service") {
		written = allowFrom(&d.service.hardening, c)
	}
	return c.behind(d.Launcher, flags, written, file)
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
	p, err := d.resolver.profileOf(args)
	if err != nil {
		return cli.Because(err, "%v", c.setting)
	}
	if (c.key == "ExecReload" || c.key == "ExecStop") && p.isShielded() && !p.MaySignal && (!p.Uses("service") || p.Uses("sealed")) {
		d.findings.warn("add --may-signal to it", "%v is behind the shield, so it cannot signal the service", c.setting)
	}
	return d.auditor.audit(c, p)
}

func (d *draft) checkWrapped() error {
	hint := "leave out --wrapped-only to wrap every line"
	if isFromNix(d.Launcher) {
		hint = "on NixOS, systemd.services.<name>.hermex.profile wraps every line of a service"
	}
	for i := range d.service.commands {
		switch c := &d.service.commands[i]; {
		case c.startsHermex(d.Launcher):
			if err := d.auditOwn(c); err != nil {
				return err
			}
		case c.key == "ExecStart":
			return cli.Errorf(hint, "%v would run without hermex", c.setting)
		default:
			d.findings.warn(hint, "%s= of %s runs without hermex, and sees all of the unit's variables", c.key, d.service.title())
		}
	}
	return nil
}

// isFromNix knows a store path by its hash, since the store can be anywhere.
func isFromNix(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return strings.Index(name, "-") == 32 })
}

// loadCredentials has systemd load the files of the steps' profiles. Those of optional secrets may be absent.
func (d *draft) loadCredentials() {
	var loaded, optional []string
	for _, p := range d.resolver.profiles {
		if p.viaCredentials {
			loaded = append(loaded, cli.LoadableFiles(p.Profile)...)
		}
		for _, source := range p.Secrets {
			if source.Optional {
				optional = append(optional, source.File)
			}
		}
	}
	slices.Sort(loaded)
	for _, file := range slices.Compact(loaded) {
		d.add("LoadCredential", cli.CredentialFor(file)+":"+escapeSpecifiers(file))
		if d.Declared || slices.Contains(optional, file) {
			d.add("SetCredential", cli.CredentialFor(file)+":"+cli.NotLoaded)
		}
	}
}

// fitsOnALine reports whether text can be the value of a setting that knows no quotes.
func fitsOnALine(text string) bool {
	return text == strings.TrimSpace(text) && text == strings.ToValidUTF8(text, "") && !endsInEscape(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func (d *draft) render() string {
	folder := "/etc/systemd/system"
	if d.service.user {
		folder = "~/.config/systemd/user"
	}
	body := strings.Join(d.lines, "")
	if body != "" {
		body = "[Service]\n" + body
	}
	if d.Declared {
		return "# Written by hermex's generator. To change it, edit the manifest and run `hermex services apply`.\n" + body
	}
	return firstMark + "\n# Its place is " + cli.Printable(folder+"/"+d.service.names[0]+".d/"+DropInName) + "\n" + d.record() + "\n" + body + lastMark + "\n"
}
