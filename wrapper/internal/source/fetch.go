package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A cost is what it takes to read a source. Fetch goes from the cheapest up.
type cost int

const (
	free    cost = iota // a regular file or a variable
	pipe                // it is used up
	command             // someone may have to type a passphrase
	input               // standard input comes last, since a command may be what writes it
	done
)

// Fetch reads every source. Before it uses up a pipe or runs a command, it shows vet what it has
// so far, so that nobody types a passphrase for a launch that is refused anyway. ctx ends the waiting.
func Fetch(ctx context.Context, s Set, run Runner, vet func(Values) error) (Values, error) {
	f := newFetcher(ctx, s, run)
	err := f.round()
	for err == nil && f.next != done {
		if f.most, err = f.next, vet(f.Values); err == nil {
			err = f.round()
		}
	}
	return f.Values, err
}

// Peek reads only the sources that cost nothing. With an error it returns what it has read until then.
func Peek(s Set) (Values, error) {
	f := newFetcher(context.Background(), s, nil)
	err := f.round()
	return f.Values, err
}

type fetcher struct {
	Values
	ctx        context.Context
	run        Runner
	most, next cost // what this round may spend, and the least that it has had to leave
}

func newFetcher(ctx context.Context, s Set, run Runner) *fetcher {
	f := &fetcher{ctx: ctx, run: run, Values: Values{
		set: s, Stdin: s.Secret.clone(), Once: map[string]string{},
		envFiles: map[string][]envfile.Entry{}, doubted: map[string][]envfile.Entry{},
		secrets: map[string]string{}, standIns: map[string]string{},
	}}
	maps.Copy(f.Once, s.Kept)
	for _, secret := range s.Files {
		f.Files = append(f.Files, secret.clone())
	}
	return f
}

// affords reports whether this round may read a source, and else leaves it to a later one.
func (f *fetcher) affords(c cost) bool {
	if c > f.most {
		f.next = min(f.next, c)
	}
	return c <= f.most
}

// round reads what is left, as far as it may.
func (f *fetcher) round() error {
	s := f.set
	if f.next = done; s.Absent {
		return nil
	}
	for _, path := range s.Profile.EnvFile {
		if _, had := f.envFiles[path]; had {
			continue
		}
		if entries, read, err := f.readEnvFile(path, ""); err != nil {
			return f.orWaiting(fault.From(err).At(s.describeEnvFile(path)), s.describeEnvFile(path))
		} else if read {
			f.envFiles[path] = entries
		}
	}
	for _, name := range profile.SecretNames(s.Profile) {
		if source := s.Profile.Secrets[name]; f.secrets[name] == "" {
			if err := f.readSecret(name, source); err != nil {
				return f.orWaiting(s.About(name, err), "secret "+fault.Name(name)+" from "+s.Describe(source))
			}
		}
	}
	if s.NoInput || f.Stdin != nil {
		return nil
	}
	from, err := s.Input()
	if err == nil && from.Path != "" && (from.Regular && f.next == done || f.affords(input)) {
		f.Stdin, err = readFile(f.ctx, from.Path, s.unreadableInput)
	}
	return f.orWaiting(err, "the secret for standard input")
}

// orWaiting says what a time-out has cut short, and leaves the end of the caller's context as it is.
func (f *fetcher) orWaiting(err error, awaited string) error {
	if ended := f.ctx.Err(); ended != nil && errors.Is(err, ended) {
		return fault.Waiting(f.ctx, ended, awaited)
	}
	return err
}

func (f *fetcher) readSecret(name string, s profile.Source) (err error) {
	secret, read := environ.Get(f.set.Environ, s.Env), true
	switch {
	case s.Command != nil:
		secret, read, err = f.readOutput(s)
	case s.EnvFile != "":
		var entries []envfile.Entry
		if entries, read, err = f.readEnvFile(s.EnvFile, name); err != nil || !read {
			return err
		}
		i := slices.IndexFunc(entries, func(e envfile.Entry) bool { return e.Name == name })
		if i < 0 {
			return fault.New("add it there; a secret has the same name as in its env file", "the file does not define that name")
		}
		secret = entries[i].Value
	case s.Env == "":
		var from Origin
		if from, err = f.set.OriginOf(s); err == nil {
			secret, read, err = f.read(from, maxSecretSize)
		}
	}
	if err != nil || !read {
		return err
	}
	f.secrets[name] = secret
	if err = checkSecret(name, secret, s.AsFile); err == nil && s.Hosts != nil {
		f.standIns[name], err = standin.Make(asVariable(secret), Seed(f.set.Profile, name))
	}
	return err
}

// Seed is that of a secret's stand-in. It is "" unless there is a private home, in which a program may save that.
func Seed(p *profile.Profile, name string) string {
	if home := profile.PrivateHome(p); home != "" {
		return home + "/" + name
	}
	return ""
}

func checkSecret(name, secret string, asFile bool) error {
	const longestEntry = 128<<10 - 1 // what Linux takes for one variable, with its name and the =
	const useFile = `give it as = "file", if the program can read it from a path`
	switch value := asVariable(secret); {
	case len(secret) > maxSecretSize:
		return secretTooLarge()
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

// readEnvFile notes the doubts about the name that is wanted, or about all for "".
func (f *fetcher) readEnvFile(path, wanted string) (entries []envfile.Entry, read bool, err error) {
	from, err := f.set.Locate(path)
	if err != nil {
		return nil, false, err
	}
	text, read, err := f.read(from, envfile.MaxSize)
	if err != nil || !read {
		return nil, false, err
	}
	if text == "" && !from.Regular {
		return nil, false, fault.New("see why the command that feeds it has failed", "the pipe is empty")
	}
	entries, err = envfile.Parse([]byte(text))
	for _, e := range entries {
		if e.Doubt != nil && (wanted == "" || e.Name == wanted) {
			f.doubted[path] = append(f.doubted[path], e)
		}
	}
	return entries, true, err
}

// read stops past the limit, and leaves the refusal to its caller.
func (f *fetcher) read(from Origin, limit int) (text string, read bool, err error) {
	if text, had := f.Once[from.Path]; had || !from.Regular && !f.affords(pipe) {
		return text, had, nil
	}
	secret, err := readPast(f.ctx, from.Path, limit, unreadableSource)
	if err != nil {
		return "", false, err
	}
	defer secret.Wipe()
	if text = secret.Text(); !from.Regular {
		f.Once[from.Path] = text
	}
	return text, true, nil
}

func (f *fetcher) readOutput(s profile.Source) (text string, read bool, err error) {
	key := strings.Join(append([]string{"", cmp.Or(s.Profile, profile.Keyring)}, s.Command...), "\x00") // no path has a NUL
	if text, had := f.Once[key]; had || !f.affords(command) {
		return text, had, nil
	}
	if text, err = runCommand(f.ctx, f.Values, s, f.run); err == nil {
		f.Once[key] = text
	}
	return text, true, err
}
