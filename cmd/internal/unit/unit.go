// Package unit writes the drop-in that puts a systemd service behind hermex. It only reads files.
package unit

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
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
		err = d.findings.doomed
	}
	if err != nil {
		return "", nil, cli.Because(err, "cannot wrap %s", d.service.title())
	}
	d.loadCredentials()
	return d.render(), d.findings.warnings, nil
}
