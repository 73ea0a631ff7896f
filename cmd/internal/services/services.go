package services

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
	"github.com/hermex-dev/hermex/wrapper"
)

// A System is the one that the three commands work on.
type System struct {
	Root     unit.Root
	Flags    *cli.Flags // for the manifest
	Launcher string     // "" for this one
}

func (s System) units(ctx context.Context) unit.Options {
	o := unit.Options{Root: s.Root}
	if s.Root.Booted() {
		o.Environment = Environment(ctx)
	}
	return o.Open()
}

func (s System) generated(applied state) []dropIn {
	return applied.dropIns(unit.Options{Root: s.Root, Early: true}.Open(), nil)
}

// declared reads the manifest that the flags name, or else the one that was applied last.
func (s System) declared(applied state, launcher string, o unit.Options) (*declaration, error) {
	flags := *s.Flags
	if _, err := flags.ManifestPath(); err == nil && flags.Manifest == "" && applied.Source != cli.SystemManifest {
		flags.Manifest = applied.Source
	}
	m, err := s.Root.Manifest(&flags)
	if err = cmp.Or(flags.CheckLasting(), err); err != nil {
		return nil, err
	}
	return declare(m, launcher, o)
}

func (s System) launcher() (string, error) {
	launcher, err := s.Root.Launcher()
	if s.Launcher != "" {
		launcher, err = s.Root.Inside(s.Launcher), nil
	}
	for _, late := range []string{"/home", "/root", "/tmp", "/var", "/run", "/mnt", "/media"} {
		if s.Root == "" && cli.Within(late, launcher) {
			return "", cli.Errorf("install it in /usr/bin or /usr/local/bin", "systemd cannot count on %s, since a generator runs before %s is mounted", cli.Printable(launcher), late)
		}
	}
	if _, failure := os.Stat(s.Root.Host("/etc/NIXOS")); failure == nil {
		return "", cli.Errorf("set systemd.services.<name>.hermex there", "on NixOS, services are declared in the system's configuration")
	}
	return launcher, err
}

func (s System) lock() (*os.File, error) {
	if s.Root == "" && os.Geteuid() > 0 {
		return nil, cli.Errorf("run it with sudo", "only root can change the system's services")
	}
	return lock(s.Root)
}

// checkInstances finds a likely typo, since a template has an instance of any name.
func (s System) checkInstances(ctx context.Context, declared []entry) (warnings []*wrapper.Error) {
	for _, e := range declared {
		if prefix, instance, _ := strings.Cut(e.Name, "@"); len(instance) > len(".service") && s.Root.Booted() {
			runs, _ := running(ctx, []string{prefix + "@.service", e.Name}) // the reload tells if systemd does not answer
			if others := runs[prefix+"@.service"]; runs[e.Name] == nil && others != nil {
				warnings = append(warnings, cli.Errorf("check the spelling", "%s is declared and does not run, while %s does", e.Name, others[0].name))
			}
		}
	}
	return warnings
}

// Apply puts the declared services behind hermex, and no others.
func (s System) Apply(ctx context.Context) (r Report, err error) {
	held, err := s.lock()
	if err != nil {
		return r, err
	}
	defer held.Close()
	old, err := readState(s.Root)
	launcher, unfit := s.launcher()
	if err = cmp.Or(err, unfit); err != nil {
		return r, err
	}
	o := s.units(ctx)
	next, err := s.declared(old, launcher, o)
	if err != nil {
		return r, err
	}
	if len(next.Services) == 0 {
		return r, cli.Errorf(`add [services] to it, with a line such as nginx = "service"; `+"`hermex services remove` unwraps all",
			"%s declares no service", cmp.Or(next.Source, cli.SystemManifest))
	}
	checked := next.check(o)
	r.warn(next.warnings...)
	r.warn(s.checkInstances(ctx, next.Services)...)
	if _, err := os.Stat(s.Root.Host(launcher)); err != nil {
		r.warn(cli.Errorf("install it there before that system boots", "%s is missing, so no required service starts", launcher))
	}
	for _, d := range checked {
		switch r.warn(d.warnings...); {
		case d.err == nil:
		case d.Optional:
			r.warn(cli.Errorf(cli.AsError(d.err).Hint, "%s; so it runs unwrapped", cli.AsError(d.err).Message))
		default:
			r.Errors = append(r.Errors, cli.Errorf(cli.AsError(d.err).Hint, "%s", cli.AsError(d.err).Message))
		}
	}
	if r.Errors != nil {
		return r, nil
	}
	if err := store(s.Root, old, next.state, next.texts); err != nil {
		return r, err
	}
	r.Services, err = s.settle(ctx, old, next.state)
	return r, err
}

// Remove takes away all that Apply has put in place.
func (s System) Remove(ctx context.Context) (r Report, err error) {
	held, err := s.lock()
	if err != nil {
		return r, err
	}
	defer held.Close()
	old, _ := readState(s.Root) // a damaged one goes too
	if err := os.Remove(s.Root.Host(generatorFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, cli.Errorf("run this as root", "%v", err)
	}
	if r.Services, err = s.settle(ctx, old, state{}); err == nil && s.Root.Booted() {
		_, _ = os.RemoveAll(outdatedFolder), os.Remove(path.Dir(outdatedFolder)) // what stays goes with the next boot
	}
	return r, err
}

// settle follows a change of the stored state. The old manifests stay until systemd has let go of them.
func (s System) settle(ctx context.Context, old, next state) ([]Service, error) {
	dropIns := s.generated(next)
	var changed []string
	var gone []Service
	for _, e := range old.Services {
		if !slices.ContainsFunc(next.Services, func(kept entry) bool { return kept.Name == e.Name }) {
			gone = append(gone, Service{Name: e.Name, Profile: e.Profile, Source: "services", State: Removed})
			changed = append(changed, e.Name)
		}
	}
	if s.Root.Booted() {
		for _, d := range dropIns {
			if !d.isLoaded() && !d.changesOnlyHosts() {
				changed = append(changed, d.unit)
			}
		}
		if err := reload(ctx, changed); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(dropIns, func(d dropIn) bool { return !d.isLoaded() }); i >= 0 {
			return nil, cli.Errorf("`journalctl -b` has what the generator said", "the change is stored, but systemd's run of %s has not wrapped %s", generatorFile, dropIns[i].unit)
		}
	}
	if err := prune(s.Root, next); err != nil {
		return nil, err
	}
	list := append(s.summarize(next, dropIns), gone...)
	return list, s.findRestarts(ctx, list)
}

// summarize gives each applied service the state of its worst drop-in.
func (s System) summarize(applied state, dropIns []dropIn) (list []Service) {
	at := map[string]int{}
	for i, e := range applied.Services {
		list, at[e.Name] = append(list, Service{Name: e.Name, Profile: e.Profile, Source: "services", State: Current}), i
	}
	for _, d := range dropIns {
		switch line := &list[at[d.Name]]; {
		case d.err != nil:
			line.broken(d.err, map[bool]string{false: "; so it does not start", true: "; so it runs unwrapped"}[d.Optional])
		case line.State == Current && s.Root.Booted() && !d.isLoaded():
			line.waits("systemd has not been reloaded since a change")
		}
	}
	for file, e := range outlived(s.Root, applied) {
		if line := &list[at[e.Name]]; line.State == Current && !leadsTo(file, e.Manifest) {
			line.waits("it runs with the hosts that it had before a change")
		}
	}
	return list
}

func (s System) findRestarts(ctx context.Context, list []Service) error {
	var names []string
	for i, line := range list {
		if list[i].Restart = []string{}; line.Source == "services" && s.Root.Booted() {
			names = append(names, line.Name)
		}
	}
	runs, err := running(ctx, names)
	for i := range list {
		line := &list[i]
		for _, r := range runs[line.Name] {
			if r.isOutdated() && (line.State == Current || line.State == Removed) {
				line.Restart = append(line.Restart, r.name)
			}
		}
		if len(line.Restart) > 0 {
			line.Reason, line.Hint = "it runs as it was started before the change", "run `systemctl restart "+strings.Join(line.Restart, " ")+"`"
			if line.State == Current {
				line.State = NeedsRestart
			}
		}
	}
	return err
}
