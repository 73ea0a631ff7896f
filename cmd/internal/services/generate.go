package services

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A dropIn is what the generator writes for a service, or for one of its instances.
type dropIn struct {
	entry
	unit     string
	text     string
	warnings []*wrapper.Error
	err      error // why the text does not wrap it
}

// dropIns takes a manifest from unwritten if it is there, and else from its file.
func (s state) dropIns(o unit.Options, unwritten map[string]*manifest.Manifest) (all []dropIn) {
	o.Declared, o.Launcher = true, s.Launcher
	declared := map[string]bool{}
	for _, e := range s.Services {
		declared[unit.OwnName(e.Name, o)] = true
	}
	for _, e := range s.Services {
		o.Flags, o.Manifest, o.ProfileName = []string{"--manifest", e.Manifest}, unwritten[e.Manifest], e.Profile
		if e.Optional {
			o.Flags = append(o.Flags, "--"+cli.OrUnwrapped)
		}
		own := unit.OwnName(e.Name, o)
		instances := slices.DeleteFunc(unit.Instances(own, o), func(name string) bool { return declared[name] || unit.OwnName(name, o) != name })
		for _, name := range append([]string{own}, instances...) {
			d := dropIn{entry: e, unit: name}
			if d.text, d.warnings, d.err = unit.DropIn(name, o); d.err != nil {
				d.text = unit.Instead(name, o, !e.Optional, cli.AsError(d.err))
			}
			all = append(all, d)
		}
	}
	return all
}

func (d dropIn) file(folder string) string {
	return filepath.Join(folder, d.unit+".d", unit.DropInName)
}

// Generate is the generator's work. It reads only what is there early in a boot, and asks systemd nothing.
func Generate(root unit.Root, folder string) error {
	s, err := readState(root)
	if err != nil {
		return err
	}
	for _, d := range s.dropIns(unit.Options{Root: root, Early: true}.Open(), nil) {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(d.file(folder)), 0o755), os.WriteFile(d.file(folder), []byte(d.text), 0o644))
	}
	return err
}

// Refuse takes the place of a step of a required service that cannot be wrapped. Only with its status does an ExecCondition= fail the unit.
func Refuse(message, hint string) error {
	e := cli.Errorf(hint, "%s", message)
	e.Status = 255
	return e
}

// Unwrapped is the first step of such a service that is not required.
func Unwrapped(out io.Writer, cause, hint string) error {
	cli.Warn(out, cli.Errorf(hint, "%s; so it runs unwrapped", cause))
	if err := markOutdated(os.Getenv("INVOCATION_ID")); err != nil {
		return fmt.Errorf("`hermex services status` will not know of that: %w", err)
	}
	return nil
}
