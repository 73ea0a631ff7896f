// Package unit writes the drop-in that puts a systemd service behind hermex. It only reads files.
package unit

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// DropInName sorts after the usual names, such as override.conf, so that hermex has the last word.
const DropInName = "zz-hermex.conf"

// A later run knows the drop-in by these lines, whichever file it was put in. So they never change.
const (
	firstMark = "# Written by hermex unit. Run that again after a change; do not edit."
	lastMark  = "# End of what hermex unit wrote."
)

// Options say how a service is found and wrapped.
type Options struct {
	Launcher   string   // the absolute path of hermex
	Flags      []string // for `hermex run`
	User       bool     // it is a service of a user's manager
	UnitPath   []string // where units are; empty for the manager's own folders
	SearchPath []string // where systemd looks for a bare name; empty for its default

	// WrappedOnly leaves the lines alone that do not start hermex yet. The others are checked, and get their credentials.
	WrappedOnly bool

	Root        Root
	Environment []string // the manager's, if it runs

	// These are for `hermex services`.
	Declared    bool               // what is sure to fail is refused, and instances get drop-ins of their own
	Early       bool               // this is the generator, so other generators' units and most files are not there yet
	Manifest    *manifest.Manifest // the one that Flags name, which need not be written yet
	ProfileName string             // for messages

	tree   *tree
	system *manager
}

// Open reads the folders of units once, for all that is then done with the result.
func (o Options) Open() Options {
	if o.tree != nil {
		return o
	}
	folders := o.UnitPath
	if len(folders) == 0 {
		folders = slices.DeleteFunc(installedFolders(o.User), func(folder string) bool { return o.Early && isGenerated(folder) })
	}
	o.tree, o.system = openTree(o.Root, folders), new(manager)
	if !o.User && (len(o.UnitPath) == 0 || o.Root != "") {
		o.system = readManager(o.Root)
		o.system.live = o.Environment
	}
	return o
}

// A draft is a drop-in in the making.
type draft struct {
	Options
	*service
	variables map[string]string
	unread    []setting // the env files whose variables are not among them
	activated bool

	lines    []string
	loaded   []string // files that systemd is to load as credentials
	optional []string // those of them that may be absent
	warnings []*wrapper.Error
	doomed   error // the first warning that the service cannot work

	// A unit may have thousands of lines, which share a few profiles.
	stepFlags map[string][]string
	profiles  map[string]*profile           // by their flags
	manifests map[string]*manifest.Manifest // by the flag
	warned    map[string]bool
}

// DropIn returns the drop-in for the service that argument names, and what its operator should know.
func DropIn(argument string, o Options) (text string, warnings []*wrapper.Error, err error) {
	if !path.IsAbs(o.Launcher) || strings.ContainsAny(o.Launcher, `"'\`) || strings.ContainsFunc(o.Launcher, unicode.IsControl) {
		return "", nil, cli.Errorf("give --launcher an absolute path with no quote or backslash", "systemd cannot start hermex from %q", o.Launcher)
	}
	d, err := newDraft(argument, o)
	if err != nil {
		return "", nil, err
	}
	if o.WrappedOnly {
		err = d.checkWrapped()
	} else {
		err = d.wrapAll()
	}
	if err == nil && o.Declared {
		err = d.doomed
	}
	if err != nil {
		return "", nil, cli.Because(err, "cannot wrap %s", cli.Printable(d.names[0]))
	}
	d.loadCredentials()
	return d.render(), d.warnings, nil
}

func newDraft(argument string, o Options) (d *draft, err error) {
	d = &draft{Options: o.Open(), stepFlags: map[string][]string{}, profiles: map[string]*profile{}, manifests: map[string]*manifest.Manifest{}, warned: map[string]bool{}}
	if o.Manifest != nil {
		d.manifests[o.Manifest.File] = o.Manifest
	}
	if d.service, err = load(argument, &d.Options); err != nil {
		return nil, err
	}
	d.variables, d.unread = d.readVariables(o.Root)
	d.activated = d.hasSocket()
	return d, nil
}

// manager is empty for a unit that is not installed.
func (d *draft) manager() *manager {
	if d.service.tree != d.Options.tree {
		return new(manager)
	}
	return d.system
}

// doom is a warning that the service will not work.
func (d *draft) doom(hint, format string, args ...any) {
	if d.warn(hint, format, args...); d.doomed == nil {
		d.doomed = cli.Errorf(hint, format, args...)
	}
}

func (d *draft) warn(hint, format string, args ...any) {
	warning := cli.Errorf(hint, format, args...)
	if !d.warned[warning.Message] {
		d.warnings, d.warned[warning.Message] = append(d.warnings, warning), true
	}
}

func (d *draft) add(key, value string) {
	d.lines = append(d.lines, key+"="+value+"\n")
}

func (d *draft) wrapAll() error {
	given, err := d.resolve(d.Flags)
	if err != nil {
		return err
	}
	checkKind := d.checkInstances
	if d.Declared {
		checkKind = d.checkNotGenerated
	}
	if err := cmp.Or(d.checkLines(), checkKind(), d.checkRoom(d.Launcher, given.files())); err != nil {
		return err
	}
	d.auditSetUp(given)
	for i := range d.commands {
		c := &d.commands[i]
		if i == 0 || d.commands[i-1].key != c.key {
			d.add(c.key, "") // an empty assignment takes the unit's own lines away
		}
		line, err := d.wrap(c, given)
		if err != nil {
			return err
		}
		d.add(c.key, line)
	}
	d.letHermexRun(given)
	// Otherwise the journal would credit every program's output to hermex.
	main := d.commands[max(0, slices.IndexFunc(d.commands, func(c command) bool { return c.key == "ExecStart" }))]
	if name := path.Base(main.program); d.value("SyslogIdentifier") == "" && !main.startsHermex(d.Launcher) && fitsOnALine(name) {
		d.add("SyslogIdentifier", name)
	}
	return nil
}

// letHermexRun is for a unit that lists the only programs which it may start.
func (d *draft) letHermexRun(p *profile) {
	programs := []string{d.Launcher}
	if p.hasProxy() {
		proxy, _ := d.proxy() // auditProxy tells if it is missing
		programs = append(programs, proxy)
	}
	for _, program := range programs {
		if depth(d.words("NoExecPaths"), program) > depth(d.words("ExecPaths"), program) {
			d.add("ExecPaths", quote(escapeSpecifiers(program)))
		}
	}
}

func (d *draft) wrap(c *command, given *profile) (string, error) {
	if c.startsHermex(d.Launcher) {
		d.warn("change the line itself to give it another profile", "%v already starts hermex, and keeps its own flags", c.setting)
		return joinRaw(nil, c.words), d.auditOwn(c)
	}
	file, err := d.findProgram(c)
	if err != nil {
		return "", err
	}
	flags, known := d.stepFlags[c.key]
	if !known {
		flags = d.flagsFor(c.key, given)
		d.stepFlags[c.key] = flags
	}
	p, err := d.profileOf(flags)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(checkListed(c, p), d.audit(c, p)); err != nil {
		return "", err
	}
	var written []string
	if given.Uses("service") {
		written = d.allowFrom(c)
	}
	return c.behind(d.Launcher, flags, written, file)
}

func (d *draft) checkWrapped() error {
	hint := "leave out --wrapped-only to wrap every line"
	if isFromNix(d.Launcher) {
		hint = "on NixOS, systemd.services.<name>.hermex.profile wraps every line of a service"
	}
	for i := range d.commands {
		switch c := &d.commands[i]; {
		case c.startsHermex(d.Launcher):
			if err := d.auditOwn(c); err != nil {
				return err
			}
		case c.key == "ExecStart":
			return cli.Errorf(hint, "%v would run without hermex", c.setting)
		default:
			d.warn(hint, "%s= of %s runs without hermex, and sees all of the unit's variables", c.key, cli.Printable(d.names[0]))
		}
	}
	return nil
}

// isFromNix knows a store path by its hash, since the store can be anywhere.
func isFromNix(file string) bool {
	return slices.ContainsFunc(strings.Split(file, "/"), func(name string) bool { return strings.Index(name, "-") == 32 })
}

func (d *draft) auditSetUp(given *profile) {
	for _, file := range d.earlier {
		switch {
		case isGenerated(file) && !d.Declared:
			d.warn("take the service out of [services], or do without this drop-in", "`hermex services` wraps %s, and its drop-in takes the place of this one", cli.Printable(d.names[0]))
		case !isGenerated(file) && d.Declared:
			d.warn("put into the profile what you still need of that, and then delete the file",
				"[services] takes the place of %s, so its flags no longer apply: %s", cli.Printable(file), d.flagsOf(file))
		case filepath.Base(file) != DropInName:
			d.warn("take it out of there, and save the new one as "+DropInName, "%s holds an earlier drop-in of hermex", cli.Printable(file))
		}
	}
	if d.switchesUser() && d.Root.closedToOthers(d.Launcher, 0o001) {
		d.doom("let that user run it and enter the folders above it, or name another hermex with --launcher", "the service's user may be unable to run %s", cli.Printable(d.Launcher))
	}
	for _, file := range given.files() {
		if d.switchesUser() && d.Root.closedToOthers(file, 0o004) {
			d.doom("let that user read it and enter the folders above it", "the service's user may be unable to read the manifest %s", cli.Printable(file))
		}
	}
	if given.unnamed && given.name == "strict" && len(given.others) > 0 {
		d.warn("choose one with -p, or say -p strict", "no profile is named, so the service gets none of the manifest's: %s", cli.Printable(strings.Join(given.others, " ")))
	}
	for _, key := range []string{"AppArmorProfile", "SELinuxContext", "SmackProcessLabel"} {
		if d.has(key) {
			d.warn("let that policy start hermex and the service's programs", "%s= now applies to hermex first", key)
		}
	}
	for i, flag := range d.Flags[:max(len(d.Flags)-1, 0)] {
		if name, value, _ := strings.Cut(d.Flags[i+1], "="); (flag == "--set" || flag == "--untrusted") && policy.LooksSecret(name, value) {
			d.warn("use --secret, which stores only its source", "the drop-in holds the value of %s, which looks like a secret", cli.Word(name))
		}
	}
}

func (d *draft) loadCredentials() {
	slices.Sort(d.loaded)
	for _, file := range slices.Compact(d.loaded) {
		d.add("LoadCredential", cli.CredentialFor(file)+":"+escapeSpecifiers(file))
		if d.Declared || slices.Contains(d.optional, file) {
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
	if d.user {
		folder = "~/.config/systemd/user"
	}
	body := strings.Join(d.lines, "")
	if body != "" {
		body = "[Service]\n" + body
	}
	if d.Declared {
		return "# Written by hermex's generator. To change it, edit the manifest and run `hermex services apply`.\n" + body
	}
	return firstMark + "\n# Its place is " + cli.Printable(folder+"/"+d.names[0]+".d/"+DropInName) + "\n" + d.record() + "\n" + body + lastMark + "\n"
}
