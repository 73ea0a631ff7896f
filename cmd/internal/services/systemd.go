package services

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// This file deals with the running manager.

const (
	generatedFolder = "/run/systemd/generator.early" // its drop-ins outrank one of the same name from `hermex unit`
	outdatedFolder  = "/run/hermex/outdated"
)

func systemctl(ctx context.Context, args ...string) (string, error) {
	w, err := wrapper.Open(wrapper.Options{Keys: map[string]any{"path": []string{"/usr/bin", "/bin"}, "inherit_path": true}})
	if err != nil {
		return "", err
	}
	out, err := w.Output(ctx, wrapper.Request{Argv: append([]string{"systemctl"}, args...), OutputLimit: 64 << 20})
	return string(out), err
}

// Environment returns the manager's. It has no variable if that does not answer.
func Environment(ctx context.Context) []string {
	out, _ := systemctl(ctx, "show-environment")
	return strings.Split(out, "\n")
}

// A run is a service between its start and its stop.
type run struct{ name, invocation string }

// running returns the runs of services, and of the instances of templates, by the name that was asked for.
func running(ctx context.Context, names []string) (map[string][]run, error) {
	if len(names) == 0 {
		return nil, nil
	}
	args, asked := []string{"show", "--property=Id,ActiveState,InvocationID", "--"}, map[string]bool{}
	for _, name := range names {
		args, asked[name] = append(args, strings.Replace(name, "@.", "@*.", 1)), true
	}
	out, err := systemctl(ctx, args...)
	runs := map[string][]run{}
	for block := range strings.SplitSeq(out, "\n\n") {
		properties := map[string]string{}
		for line := range strings.SplitSeq(block, "\n") {
			key, value, _ := strings.Cut(line, "=")
			properties[key] = value
		}
		r := run{properties["Id"], properties["InvocationID"]}
		name := r.name
		if prefix, _, _ := strings.Cut(name, "@"); !asked[name] {
			name = prefix + "@.service"
		}
		if state := properties["ActiveState"]; state != "inactive" && state != "failed" && r.invocation != "" && !slices.Contains(runs[name], r) {
			runs[name] = append(runs[name], r)
		}
	}
	return runs, err
}

// markOutdated notes that a run did not start under what has been applied. A restart ends the run, and a boot the note.
func markOutdated(invocation string) error {
	return cmp.Or(makeFolder(outdatedFolder), os.WriteFile(filepath.Join(outdatedFolder, filepath.Base(invocation)), nil, 0o644))
}

func (r run) isOutdated() bool {
	_, err := os.Stat(filepath.Join(outdatedFolder, r.invocation))
	return err == nil
}

// reload has systemd run the generator, and marks the runs of the units that this changes. It does so
// before, for the sake of a crash, and afterwards, for one that has started meanwhile.
func reload(ctx context.Context, changed []string) error {
	mark := func() error {
		runs, err := running(ctx, changed)
		for _, list := range runs {
			for _, r := range list {
				err = cmp.Or(err, markOutdated(r.invocation))
			}
		}
		return err
	}
	before := mark()
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		return cli.Errorf("run `systemctl daemon-reload`", "the change is stored, but systemd has not taken it: %s", cli.AsError(err).Message)
	}
	return cmp.Or(before, mark())
}

// isLoaded reports whether systemd has this drop-in.
func (d dropIn) isLoaded() bool {
	text, _ := os.ReadFile(d.file(generatedFolder))
	return string(text) == d.text
}
