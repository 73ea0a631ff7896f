package adopt

import (
	"os"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// An intake makes adoptees of a configuration's entries, one by one.
type intake struct {
	options  Options
	places   *places
	profiles *profiles
	ledger   *ledger
	homes    *homes
	changes  *changeList
	whole    *summary

	hermex   string // looked for only once a server is new
	adoptees []*adoptee
}

// take decides about one entry.
func (in *intake) take(e entry) error {
	r := &report{title: e.String()}
	in.whole.reports = append(in.whole.reports, r)
	leave := func(why string, notes ...string) error {
		r.whyLeft, r.notes = why, notes
		return nil
	}
	if slices.Contains(in.options.Skip, e.name) {
		return leave("--skip names it", "unless it is adopted already, it can read the other servers' key files")
	}
	s, err := readServer(e, in.profiles.path)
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
	if fillsInBareNames(in.places.store.named) {
		spellOutReferences(a)
	}
	if a.fresh = s.prefix == nil; a.fresh {
		err = in.begin(a)
	} else {
		err = in.resume(a)
	}
	if err != nil {
		return err
	}
	a.profileName, a.sealed = s.profile(), a.keys.isSealed()
	if err := in.homes.choose(a); err != nil {
		return err
	}
	if err := sortVariables(a, in.places, in.changes); err != nil {
		return err
	}
	if a.sealed {
		found := grantPaths(a, in.places)
		noteSaving(a, in.places, found)
		noteNeeds(a, in.places, in.whole)
		keepRegistry(a, in.places.store.home)
	}
	in.adoptees = append(in.adoptees, a)
	return nil
}

// toolchains names the built-in profile that a launcher needs.
var toolchains = map[string]string{
	"node": "node", "npx": "node", "npm": "node", "pnpm": "node", "yarn": "node", "bunx": "node",
	"python": "python", "python3": "python", "uv": "python", "uvx": "python", "pipx": "python",
	"go": "go", "cargo": "rust", "java": "java",
}

// begin gives a server its profile, and puts hermex in front of it.
func (in *intake) begin(a *adoptee) error {
	first, _, spaced := strings.Cut(a.command[0], " ")
	if _, err := os.Stat(first); spaced && (err == nil || !strings.ContainsAny(first, `/\$`)) {
		return cli.Errorf(`move the arguments to "args"`, `its "command" has arguments in it`)
	}
	if enabled := a.field("sandboxEnabled"); enabled != nil && enabled.Kind() == 't' {
		return cli.Errorf(`take out "sandboxEnabled"`, "the client runs it in a sandbox of its own, inside which hermex may not start")
	}
	if in.hermex == "" {
		in.hermex = findHermex()
	}
	name := in.profiles.add(a.name)
	a.keys = in.profiles.find(name)
	a.added = &additions{Members: slices.DeleteFunc([]string{"args", "env"}, func(name string) bool { return member(a.object, name) != nil })}
	in.ledger.Added[name] = a.added
	a.wrap(in.hermex, in.profiles.path, name)
	switch {
	case a.inContainer():
		beginContainer(a)
	case in.options.Unsealed:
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
func (in *intake) resume(a *adoptee) error {
	name := a.profile()
	if a.keys = in.profiles.find(name); a.keys == nil {
		return cli.Errorf("restore the manifest, or take hermex out of that entry", "its profile %s is not in %s", cli.Word(name), in.profiles.path)
	}
	if slices.ContainsFunc(in.adoptees, func(other *adoptee) bool { return other.profileName == name }) {
		return cli.Errorf("write that entry without hermex, and adopt again", "it has the profile, and so the keys, of another server")
	}
	a.added = in.ledger.of(name)
	return nil
}
