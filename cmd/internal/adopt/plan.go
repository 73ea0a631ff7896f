// Package adopt puts the stdio servers of an MCP client's configuration behind hermex, and takes that back.
//
// Nothing that it returns, in a report or in an error, holds the value of a variable.
package adopt

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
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

	summary  summary
	store    *store
	profiles *profiles
	adoptees []*adoptee
	changes  changeList // the configuration's comes last
	folders  []string   // working directories that have to be made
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
	p := &Plan{store: s, Manifest: s.manifest()}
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
	l, err := readLedger(s.dir())
	if err != nil {
		return nil, err
	}
	here, whole := &places{store: s, hidden: hiddenBySealed()}, &p.summary
	h := &homes{private: options.Private, places: here, profiles: p.profiles, whole: whole}
	in := &intake{options: options, places: here, profiles: p.profiles, ledger: l, homes: h, changes: &p.changes, whole: whole}
	for _, e := range d.entries {
		if err := in.take(e); err != nil {
			refusal := cli.Because(err, "%s is left alone, because of its server %s", cli.Printable(options.Config), e)
			refusal.Hint += fmt.Sprintf("; or leave that server as it is, with --skip %q", e.name)
			return nil, refusal
		}
	}
	p.adoptees, p.folders = in.adoptees, h.unmade
	if in.hermex == "" && whole.hasFresh() {
		return nil, cli.Errorf("install hermex beside hermex-mcp, or on PATH", "cannot find hermex, which the servers would be started by")
	}
	if err := l.update(p.adoptees, s, &p.changes); err != nil {
		return nil, err
	}
	if err := separate(p.adoptees, s, in.hermex); err != nil {
		return nil, err
	}
	separateFromNeighbours(p.adoptees, l.Private, here, whole)
	for _, a := range p.adoptees {
		a.same = !a.fresh && a.asRead == a.value.String() && reflect.DeepEqual(a.keys, p.profiles.original.peek("profiles").peek(a.profileName))
	}
	noteKeysInComments(d, whole)
	noteLeftovers(d, p.adoptees, s, p.profiles, l, whole)
	text, err := p.profiles.bytes()
	if err != nil {
		return nil, err
	}
	if len(text) > largestManifest {
		return nil, errTooManyRules
	}
	if p.changes.add(p.Manifest, p.profiles.stored, text) && p.profiles.hasComments() {
		whole.note("the manifest loses its comments; --undo brings them back")
	}
	if p.changes.add(s.config, d.text, d.bytes()) && s.project() != "" {
		whole.note("this file will name paths in your home, which are of no use to others who share the project; if git tracks it, run `git update-index --skip-worktree` on it, or a sealed server cannot commit")
	}
	return p, nil
}

// Print says what becomes of each server, and what the user should know.
func (p *Plan) Print(out io.Writer) { p.summary.print(out) }

// Check makes sure that each profile lets its server's settings arrive, and that this host can honour it.
// For that it has the real hermex start a program under the profile. No server is started.
func (p *Plan) Check(ctx context.Context) error {
	if len(p.adoptees) == 0 {
		return nil
	}
	text, err := p.profiles.bytes()
	if err == nil {
		_, err = manifest.Parse(p.Manifest, text)
	}
	if err != nil {
		return err
	}
	if len(p.changes) > 0 {
		if err := checkReplaceable(p.store.config); err != nil {
			return err
		}
	}
	return tryAll(ctx, p.adoptees, p.profiles, p.folders)
}

// Changes reports whether there is anything to write.
func (p *Plan) Changes() bool { return len(p.changes)+len(p.folders) > 0 }

// Write carries the plan out. It records the changes first and replaces the configuration last, so
// that after a crash at any point the client still works and no key is lost.
func (p *Plan) Write() error {
	for _, folder := range p.folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return cli.Errorf("check that you may write there", "cannot make %s: %v", cli.Printable(folder), cause(err))
		}
	}
	if len(p.changes) == 0 {
		return nil
	}
	unlock, err := lock(p.store.dir())
	if err != nil {
		return err
	}
	defer unlock()
	record, err := json.Marshal(p.changes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(p.adoptees, func(a *adoptee) bool { return a.sealed }) {
		_ = os.MkdirAll(p.store.caches(), 0o700) // only what exists can be hidden, and the first launch would make it anyway
	}
	entry := change{Path: filepath.Join(p.store.journal(), fmt.Sprintf("%06d.json", len(records(p.store.journal()))+1)), After: record}
	return apply(append([]change{entry}, p.changes...))
}
