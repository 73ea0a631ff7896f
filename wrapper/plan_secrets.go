package wrapper

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A supply is what has been fetched for a launch. An env file can change any decision, even PATH,
// so a launch that fetches something makes its plan again.
type supply struct {
	files    []envFile
	complete bool              // files has every env file of the profile
	secrets  map[string]string // by name, as they were read
	standIns map[string]string // by name, for those with hosts
	paths    map[string]string // by name, for those that the child gets as a file
	fds      []int             // behind those paths, if the child has to hold them
}

type envFile struct {
	label   string
	entries []envfile.Entry
}

// An origin is a file that a secret or an env file comes from.
type origin struct {
	path    string
	regular bool // it can be read again, and without waiting
}

func (p *plan) fetches() bool { return len(p.profile.Secrets)+len(p.profile.EnvFile) > 0 }

// pending reports whether an env file is still unread, so that PATH and what need asks for may yet come.
func (p *plan) pending() bool { return len(p.profile.EnvFile) > 0 && !p.supply.complete }

func (p *plan) secretNames() []string { return slices.Sorted(maps.Keys(p.profile.Secrets)) }

// supplied returns the variables of env files and secrets. A secret that is not fetched yet has a placeholder.
func (p *plan) supplied() map[string]policy.Value {
	if !p.fetches() {
		return nil
	}
	values := map[string]policy.Value{}
	for _, file := range p.supply.files {
		for _, entry := range file.entries {
			values[entry.Name] = policy.Value{Text: entry.Value, Source: file.label}
		}
	}
	beaten := func(by string) {
		maps.DeleteFunc(values, func(name string, _ policy.Value) bool {
			return name == by || runtime.GOOS == "windows" && strings.EqualFold(name, by)
		})
	}
	for name := range p.profile.Set {
		beaten(name)
	}
	for name, source := range p.profile.Secrets {
		beaten(name)
		text := cmp.Or(p.supply.paths[name], "["+name+"]")
		if secret, fetched := p.forChild(name); fetched && !source.AsFile {
			text = asVariable(secret)
		}
		values[name] = policy.Value{Text: text, Source: p.secretRule(source)}
	}
	return values
}

// forChild returns what the child gets of a secret, which for one with hosts is never the value.
func (p *plan) forChild(name string) (text string, fetched bool) {
	from := p.supply.secrets
	if p.profile.Secrets[name].Hosts != nil {
		from = p.supply.standIns
	}
	text, fetched = from[name]
	return text, fetched
}

// asVariable takes away what an editor adds to a line: a byte-order mark, and one line end.
func asVariable(secret string) string {
	secret = strings.TrimPrefix(secret, "\ufeff")
	if line, found := strings.CutSuffix(secret, "\n"); found {
		return strings.TrimSuffix(line, "\r")
	}
	return secret
}

func (p *plan) secretRule(s manifest.Source) string {
	rule := "secret from " + p.describeSource(s)
	if s.AsFile {
		rule += ", as a file"
	}
	if s.Hosts != nil {
		rule += ", as a stand-in for " + strings.Join(s.Hosts, ", ")
	}
	return rule
}

func (p *plan) describeSource(s manifest.Source) string {
	switch {
	case s.File != "":
		return "file " + p.safely(s.File)
	case s.Credential != "":
		return "credential " + p.safely(s.Credential)
	case s.Env != "":
		return "variable " + p.safely(s.Env)
	case s.EnvFile != "":
		return p.describeEnvFile(s.EnvFile)
	}
	program, _, _ := strings.Cut(s.Command[0], " ")
	return "command " + p.safely(program)
}

func (p *plan) describeEnvFile(path string) string { return "env file " + p.safely(path) }

// safely is for the name of a source, where people put the secret itself by mistake, as in env:$TOKEN.
func (p *plan) safely(name string) string {
	if before, _, found := strings.Cut(name, "="); found {
		return before + "=…"
	}
	for _, entry := range p.environ {
		variable, value, _ := strings.Cut(entry, "=")
		if len(value) >= redact.MinLength && strings.HasSuffix(name, value) && isLikelySecret(variable, value) {
			return "(the value of " + variable + ")"
		}
	}
	if policy.LooksSecret("", filepath.Base(name)) {
		return "(what looks like a secret itself)"
	}
	return name
}

// aboutSecret puts the variable and its source in front of an error's cause.
func (p *plan) aboutSecret(name string, err error) error {
	if err == nil {
		return nil
	}
	e := fault.From(err).At(fmt.Sprintf("secret %s from %s", fault.Name(name), p.describeSource(p.profile.Secrets[name])))
	if e.Status != fault.TimedOut {
		e.Status = fault.Failed // 126 and 127 speak of the child
	}
	return e
}

// checkSources looks at each source, and reads none.
func (p *plan) checkSources() error {
	if !p.fetches() {
		return nil
	}
	for _, path := range p.profile.EnvFile {
		if _, err := p.locate(path); err != nil && p.here() && !p.supply.complete {
			return fault.From(err).At(p.describeEnvFile(path))
		}
	}
	for _, name := range p.secretNames() {
		if err := p.aboutSecret(name, p.checkSource(name, p.profile.Secrets[name])); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) checkSource(name string, s manifest.Source) (err error) {
	if d := p.decision(name); d == nil || !strings.Contains(d.Rule, p.secretRule(s)) {
		return fault.New("give the secret another name", "a scratch home or a context variable has that name")
	}
	var from origin
	switch _, fetched := p.supply.secrets[name]; {
	case s.Command != nil:
		err = p.checkCommand(s)
	case !p.here() || fetched:
		return nil
	case s.Env != "" && getenv(p.environ, s.Env) == "":
		return fault.New("export it for hermex", "it is not set, or empty")
	case s.Env == "":
		from, err = p.originOf(s)
	}
	if err == nil && s.AsFile && p.here() {
		return checkSecretFile(s.EnvFile == "" && from.regular)
	}
	return err
}

func (p *plan) originOf(s manifest.Source) (origin, error) {
	if s.Credential == "" {
		return p.locate(cmp.Or(s.File, s.EnvFile))
	}
	path, err := p.credential(s.Credential)
	if err != nil && p.safely(s.Credential) != s.Credential {
		return origin{}, fault.New("give the name from the unit's LoadCredential=", "there is no such credential")
	} else if err != nil {
		return origin{}, err
	}
	return p.inspect(path)
}

func (p *plan) credential(name string) (path string, err error) {
	return manager.Credential(getenv(p.environ, "CREDENTIALS_DIRECTORY"), name)
}

// locate finds a path as a profile has it.
func (p *plan) locate(path string) (origin, error) {
	path, err := p.expandHome(path)
	if err != nil {
		return origin{}, err
	}
	return p.inspect(path)
}

func (p *plan) expandHome(path string) (string, error) {
	below, found := strings.CutPrefix(path, "~/")
	if !found {
		return path, nil
	}
	home := cmp.Or(getenv(p.environ, "HOME"), getenv(p.environ, "USERPROFILE"))
	if !filepath.IsAbs(home) {
		return "", fault.New("write the full path, or set HOME for hermex", "the caller has no HOME for ~ to mean")
	}
	return filepath.Join(home, below), nil
}

func (p *plan) inspect(path string) (origin, error) {
	o := origin{path: path}
	if _, kept := p.prefetched[o.path]; kept {
		return o, nil
	}
	info, err := os.Stat(o.path)
	if err == nil {
		o.regular, err = info.Mode().IsRegular(), readable(o.path, info)
	}
	if err != nil {
		return o, unreadableSource(err)
	}
	return o, nil
}

func unreadableSource(err error) error {
	hint := "name a file that hermex's user can read"
	if errors.Is(err, fs.ErrNotExist) {
		hint = "create it, or correct its path"
	}
	return fault.New(hint, "cannot read it: %v", fault.Cause(err))
}
