// Package adopt puts the stdio servers of an MCP client's configuration behind hermex, and takes that back.
//
// Nothing that it returns, in a report or in an error, holds the value of a variable.
package adopt

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// Options is what the user chose.
type Options struct {
	Config   string
	Skip     []string // servers to leave alone
	Unsealed bool     // hide no files, for a host that cannot
	Private  bool     // give each sealed server a private home
}

// A Plan is what adopting a configuration would do. Making it changes nothing.
type Plan struct {
	Manifest string

	reports  []*report // one for each server
	notes    []string  // about the whole
	options  Options
	store    *store
	profiles *profiles
	ledger   *ledger
	hermex   string
	hidden   []string // what profile sealed hides on this machine
	adoptees []*adoptee
	changes  []change // the configuration's comes last
	folders  []string // working directories that have to be made
}

// An adoptee is a server that is, or is about to be, behind hermex.
type adoptee struct {
	*server
	*report
	keys        table    // its profile
	arriving    []string // the variables that it has to get from the client
	keyFiles    []string // files with its keys, which no other server may read
	envFiles    []string // those that the client reads for it
	code        []string // its program, script and package, as far as the configuration tells
	commandCode []string // the part of that which its command names
	replaced    []string // the variables whose stored key gives way to a new one
	asRead      string   // its entry

	added     *additions
	had       []string  // the writable paths that an earlier run gave it
	granted   []string  // the writable paths that its entry calls for
	flags     []string  // those of them that the client fills in
	loneFiles []setting // files that it may write without their folder, and what names them
}

const (
	largestConfig = 64 << 20 // a record holds it twice, and has to stay below largestFile
	mostServers   = 1000     // each is kept apart from each other
	fewerServers  = "take out those that you do not use, or divide them among several configurations"
)

// Prepare reads a configuration, and refuses one that it does not understand.
func Prepare(options Options) (*Plan, error) {
	s, err := openStore(options.Config)
	if err != nil {
		return nil, err
	}
	p := &Plan{options: options, store: s, Manifest: s.manifest()}
	if info, err := os.Stat(s.config); err == nil && info.Size() > largestConfig {
		return nil, cli.Errorf("move the servers to a file of their own, or clear the client's history", "%s is larger than %d MiB", cli.Printable(options.Config), largestConfig>>20)
	}
	d, err := s.readConfig()
	if err != nil {
		return nil, err
	}
	if len(d.entries) > mostServers {
		return nil, cli.Errorf(fewerServers, "%s has more than %d servers", cli.Printable(options.Config), mostServers)
	}
	for _, name := range options.Skip {
		if !slices.ContainsFunc(d.entries, func(e entry) bool { return e.name == name }) {
			return nil, cli.Errorf("spell it as the configuration does", "--skip: there is no server %s", cli.Word(name))
		}
	}
	if p.profiles, err = readProfiles(p.Manifest); err != nil {
		return nil, err
	}
	if p.ledger, err = readLedger(s.dir()); err != nil {
		return nil, err
	}
	p.hidden = hiddenBySealed()
	for _, e := range d.entries {
		if err := p.take(e); err != nil {
			refusal := cli.Because(err, "%s is left alone, because of its server %s", cli.Printable(options.Config), e)
			refusal.Hint += fmt.Sprintf("; or leave that server as it is, with --skip %q", e.name)
			return nil, refusal
		}
	}
	if p.hermex == "" && p.hasFresh() {
		return nil, cli.Errorf("install hermex beside hermex-mcp, or on PATH", "cannot find hermex, which the servers would be started by")
	}
	if err := p.updateLedger(); err != nil {
		return nil, err
	}
	if err := p.separate(); err != nil {
		return nil, err
	}
	p.separateFromNeighbours()
	for _, a := range p.adoptees {
		a.same = !a.fresh && a.asRead == a.value.String() && reflect.DeepEqual(a.keys, p.profiles.original.peek("profiles").peek(a.profileName))
	}
	p.noteKeysInComments(d)
	p.noteLeftovers(d)
	text, err := p.profiles.bytes()
	if err != nil {
		return nil, err
	}
	if len(text) > largestManifest {
		return nil, errTooManyRules
	}
	if p.change(p.Manifest, p.profiles.stored, text) && p.profiles.hasComments() {
		p.note("the manifest loses its comments; --undo brings them back")
	}
	if p.change(s.config, d.text, d.bytes()) && s.project() != "" {
		p.note("this file will name paths in your home, which are of no use to others who share the project; if git tracks it, run `git update-index --skip-worktree` on it, or a sealed server cannot commit")
	}
	return p, nil
}

func (p *Plan) hasFresh() bool {
	return slices.ContainsFunc(p.adoptees, func(a *adoptee) bool { return a.fresh })
}

// Changes reports whether there is anything to write.
func (p *Plan) Changes() bool { return len(p.changes)+len(p.folders) > 0 }

func (p *Plan) change(path string, before, after []byte) bool {
	if bytes.Equal(before, after) {
		return false
	}
	p.changes = append(p.changes, change{Path: path, Before: before, After: after})
	return true
}

// take decides about one entry.
func (p *Plan) take(e entry) error {
	r := &report{title: e.String()}
	p.reports = append(p.reports, r)
	leave := func(why string, notes ...string) error {
		r.whyLeft, r.notes = why, notes
		return nil
	}
	if slices.Contains(p.options.Skip, e.name) {
		return leave("--skip names it", "unless it is adopted already, it can read the other servers' key files")
	}
	s, err := readServer(e, p.Manifest)
	switch {
	case err != nil:
		return err
	case s == nil:
		return leave("it is not a stdio server")
	case s.prefix == nil && (s.program() == "hermex" || s.program() == "hermex-mcp"):
		if slices.Contains(s.command, "sealed") || slices.Contains(s.command, "private") {
			return leave("it is behind hermex already")
		}
		return leave("it is behind hermex already", "it can read the other servers' key files, unless its profile is sealed or private")
	}
	a := &adoptee{server: s, report: r, asRead: e.value.String()}
	if fillsInBareNames(p.store.named) {
		a.spellOutReferences()
	}
	if a.fresh = s.prefix == nil; a.fresh {
		err = p.begin(a)
	} else {
		err = p.resume(a)
	}
	if err != nil {
		return err
	}
	a.profileName, a.sealed = s.profile(), a.keys.isSealed()
	if err := p.chooseHome(a); err != nil {
		return err
	}
	if err := p.sortVariables(a); err != nil {
		return err
	}
	if a.sealed {
		p.grantPaths(a)
		p.noteSaving(a)
		p.noteNeeds(a)
		p.keepRegistry(a)
	}
	p.adoptees = append(p.adoptees, a)
	return nil
}

// toolchains names the built-in profile that a launcher needs.
var toolchains = map[string]string{
	"node": "node", "npx": "node", "npm": "node", "pnpm": "node", "yarn": "node", "bunx": "node",
	"python": "python", "python3": "python", "uv": "python", "uvx": "python", "pipx": "python",
	"go": "go", "cargo": "rust", "java": "java",
}

// begin gives a server its profile, and puts hermex in front of it.
func (p *Plan) begin(a *adoptee) error {
	first, _, spaced := strings.Cut(a.command[0], " ")
	if _, err := os.Stat(first); spaced && (err == nil || !strings.ContainsAny(first, `/\$`)) {
		return cli.Errorf(`move the arguments to "args"`, `its "command" has arguments in it`)
	}
	if enabled := a.field("sandboxEnabled"); enabled != nil && enabled.Kind() == 't' {
		return cli.Errorf(`take out "sandboxEnabled"`, "the client runs it in a sandbox of its own, inside which hermex may not start")
	}
	if p.hermex == "" {
		p.hermex = findHermex()
	}
	name := p.profiles.add(a.name)
	a.keys = p.profiles.find(name)
	a.added = &additions{Members: slices.DeleteFunc([]string{"args", "env"}, func(name string) bool { return member(a.object, name) != nil })}
	p.ledger.Added[name] = a.added
	a.wrap(p.hermex, p.Manifest, name)
	switch {
	case a.inContainer():
		a.beginContainer()
	case p.options.Unsealed:
		a.keys.extend("use", "agent")
	default:
		a.keys.extend("use", "sealed")
	}
	if toolchain := toolchains[a.program()]; toolchain != "" {
		a.keys.extend("use", toolchain)
	}
	return nil
}

// resume finds the profile of a server that was adopted before, and may have new settings.
func (p *Plan) resume(a *adoptee) error {
	name := a.profile()
	if a.keys = p.profiles.find(name); a.keys == nil {
		return cli.Errorf("restore the manifest, or take hermex out of that entry", "its profile %s is not in %s", cli.Word(name), p.Manifest)
	}
	if slices.ContainsFunc(p.adoptees, func(other *adoptee) bool { return other.profileName == name }) {
		return cli.Errorf("write that entry without hermex, and adopt again", "it has the profile, and so the keys, of another server")
	}
	a.added = p.ledger.of(name)
	return nil
}
