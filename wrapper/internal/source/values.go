package source

import (
	"cmp"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Values are what has been fetched for a launch. What has not has a placeholder, or is left out.
type Values struct {
	Stdin *Secret   // for standard input, or nil
	Files []*Secret // the request's

	// Once holds the output of commands and the content of pipes, which cannot be had twice.
	Once map[string]string

	set      Set
	envFiles map[string][]envfile.Entry // by path, as the profile has it
	doubted  map[string][]envfile.Entry // the same, for the entries in use that have a Doubt
	secrets  map[string]string          // by name, as they were read
	standIns map[string]string          // by name, for those with hosts
}

// Placeholders are the Values of a launch that fetches nothing.
func Placeholders(s Set) Values { return Values{set: s} }

// Wipe zeroes the secrets for standard input and for descriptors, which are the launch's own copies.
func (v Values) Wipe() {
	for _, secret := range v.Given() {
		secret.Wipe()
	}
}

// Given yields those same secrets, each with a name.
func (v Values) Given() iter.Seq2[string, *Secret] {
	return func(yield func(string, *Secret) bool) {
		if v.Stdin != nil && !yield("stdin", v.Stdin) {
			return
		}
		for i, secret := range v.Files {
			if !yield("/dev/fd/"+strconv.Itoa(3+i), secret) {
				return
			}
		}
	}
}

// Pending reports whether an env file is unread, so that any variable, even PATH, may yet come.
func (v Values) Pending() bool {
	return slices.ContainsFunc(v.set.Profile.EnvFile, func(path string) bool { _, read := v.envFiles[path]; return !read })
}

// Secret returns one of the profile's, as a variable would hold it. It is "" until it has been fetched.
func (v Values) Secret(name string) string { return asVariable(v.secrets[name]) }

// ForChild returns what the child gets of a secret, which for one with hosts is never the value.
func (v Values) ForChild(name string) string {
	if v.set.Profile.Secrets[name].Hosts != nil {
		return v.standIns[name]
	}
	return v.secrets[name]
}

// Variables returns those of env files and secrets. paths has those of the secrets that the child gets as a file.
func (v Values) Variables(paths map[string]string) map[string]policy.Value {
	p, all := v.set.Profile, map[string]policy.Value{}
	for _, path := range p.EnvFile {
		label := v.set.describeEnvFile(path)
		for _, entry := range v.envFiles[path] {
			all[entry.Name] = policy.Value{Text: entry.Value, Source: label}
		}
	}
	beaten := func(by string) {
		if delete(all, by); runtime.GOOS == "windows" {
			maps.DeleteFunc(all, func(name string, _ policy.Value) bool { return strings.EqualFold(name, by) })
		}
	}
	for name := range p.Set {
		beaten(name)
	}
	for name, source := range p.Secrets {
		beaten(name)
		text, rule := asVariable(v.ForChild(name)), "secret from "+v.set.Describe(source)
		if source.AsFile {
			text, rule = paths[name], rule+", as a file"
		}
		if source.Hosts != nil {
			rule += ", as a stand-in for " + strings.Join(source.Hosts, ", ")
		}
		all[name] = policy.Value{Text: cmp.Or(text, "["+name+"]"), Source: rule}
	}
	return all
}

// asVariable takes away what an editor adds to a line: a byte-order mark, and one line end.
func asVariable(secret string) string {
	secret = strings.TrimPrefix(secret, "\ufeff")
	if line, found := strings.CutSuffix(secret, "\n"); found {
		return strings.TrimSuffix(line, "\r")
	}
	return secret
}
