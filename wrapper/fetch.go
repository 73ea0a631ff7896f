package wrapper

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// longestEntry is what Linux takes for one variable, with its name and the =.
const longestEntry = 128<<10 - 1

// A fetcher reads the sources of one launch.
type fetcher struct {
	*plan
	ctx context.Context
	// dry leaves out what would be used up or would run something: pipes, devices and commands.
	dry bool
	// once holds the output of commands and the content of pipes, which cannot be had twice.
	once map[string]string
}

// Prefetch runs the profile's secret commands now, and reads those of its sources that are pipes.
// It returns a Wrapper whose launches use those values, for a program that launches often and
// should ask for a passphrase once. Files are still read at each launch.
func (w *Wrapper) Prefetch(ctx context.Context) (*Wrapper, error) {
	prefetched := *w
	p, err := w.plan(order{withoutCommand: true})
	if err == nil && p.fetches() && p.here() {
		f := p.newFetcher(ctx, false)
		err, prefetched.prefetched = f.fetchAll(), f.once
	}
	if err != nil {
		return nil, fault.Public(err)
	}
	return &prefetched, nil
}

func (p *plan) newFetcher(ctx context.Context, dry bool) *fetcher {
	f := &fetcher{plan: p, ctx: ctx, dry: dry, once: map[string]string{}}
	maps.Copy(f.once, p.prefetched)
	return f
}

// fetchAll fills the plan's supply. Commands come last, so that nobody types a passphrase for a launch that is refused anyway.
func (f *fetcher) fetchAll() error {
	f.supply = supply{complete: true, secrets: map[string]string{}, standIns: map[string]string{}}
	for _, path := range f.profile.EnvFile {
		entries, read, err := f.readEnvFile(path)
		if err != nil {
			return f.explainWait(err, f.describeEnvFile(path), func(err error) error { return fault.From(err).At(f.describeEnvFile(path)) })
		}
		f.supply.files, f.supply.complete = append(f.supply.files, envFile{f.describeEnvFile(path), entries}), f.supply.complete && read
	}
	for _, commands := range []bool{false, true} {
		fetched := !commands
		for _, name := range f.secretNames() {
			source := f.profile.Secrets[name]
			if (source.Command != nil) != commands {
				continue
			}
			if err := f.fetchSecret(name, source); err != nil {
				return f.explainWait(err, "secret "+fault.Name(name)+" from "+f.describeSource(source), func(err error) error { return f.aboutSecret(name, err) })
			}
			fetched = true
		}
		if fetched {
			if err := f.replan(); err != nil {
				return err
			}
		}
	}
	return nil
}

// explainWait says what a time-out has cut short, leaves the end of the caller's context as it is, and gives any other error its place.
func (f *fetcher) explainWait(err error, awaited string, place func(error) error) error {
	if ended := f.ctx.Err(); ended != nil && errors.Is(err, ended) {
		return timedOutWaiting(f.ctx, ended, awaited)
	}
	return place(err)
}

func (f *fetcher) fetchSecret(name string, s manifest.Source) (err error) {
	secret, read := getenv(f.environ, s.Env), true
	switch {
	case s.Command != nil:
		secret, read, err = f.commandOutput(s)
	case s.EnvFile != "":
		var entries []envfile.Entry
		if entries, read, err = f.readEnvFile(s.EnvFile); err != nil || !read {
			return err
		}
		i := slices.IndexFunc(entries, func(e envfile.Entry) bool { return e.Name == name })
		if i < 0 {
			return fault.New("add it there; a secret has the same name as in its env file", "the file does not define that name")
		}
		secret = entries[i].Value
	case s.Env == "":
		var from origin
		if from, err = f.originOf(s); err == nil {
			secret, read, err = f.read(from)
		}
	}
	if err != nil || !read {
		return err
	}
	f.supply.secrets[name] = secret
	if err := checkSecret(name, secret, s.AsFile); err != nil || s.Hosts == nil {
		return err
	}
	value := asVariable(secret)
	f.supply.standIns[name], err = standin.Make(value)
	return err
}

func checkSecret(name, secret string, asFile bool) error {
	const useFile = `give it as = "file", if the program can read it from a path`
	switch value := asVariable(secret); {
	case value == "":
		return fault.New("see to whatever should have filled it", "it is empty")
	case asFile:
	case strings.Contains(value, "\x00"):
		return fault.New(useFile+"; or save it as UTF-8", "it holds a NUL character, which a variable cannot")
	case len(name)+1+len(value) > longestEntry:
		return fault.New(useFile, "it is larger than the 128 KiB that a variable can hold")
	}
	return nil
}

func (f *fetcher) readEnvFile(path string) (entries []envfile.Entry, read bool, err error) {
	from, err := f.locate(path)
	if err != nil {
		return nil, false, err
	}
	text, read, err := f.read(from)
	if err != nil || !read {
		return nil, false, err
	}
	if text == "" && !from.regular {
		return nil, false, fault.New("see why the command that feeds it has failed", "the pipe is empty")
	}
	entries, err = envfile.Parse([]byte(text))
	return entries, true, err
}

func (f *fetcher) read(from origin) (text string, read bool, err error) {
	if text, had := f.once[from.path]; had || f.dry && !from.regular {
		return text, had, nil
	}
	secret, err := readSecret(f.ctx, from.path, unreadableSource)
	if err != nil {
		return "", false, err
	}
	defer secret.Wipe()
	if text = secret.text(); !from.regular {
		f.once[from.path] = text
	}
	return text, true, nil
}

func (f *fetcher) commandOutput(s manifest.Source) (text string, read bool, err error) {
	key := strings.Join(append([]string{"", cmp.Or(s.Profile, keyring)}, s.Command...), "\x00") // no path has a NUL
	if text, had := f.once[key]; had || f.dry {
		return text, had, nil
	}
	if text, err = f.runCommand(f.ctx, s); err == nil {
		f.once[key] = text
	}
	return text, true, err
}
