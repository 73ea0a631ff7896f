package source

import (
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// longestRedacted bounds the memory that the forms of one secret take.
const longestRedacted = 256 << 10

// Redactable lists what must not come out of a child that runs in dir: each secret, and each variable
// that looks like one, passed or not. A guess that is ordinary text is left out, since it would damage the output.
func Redactable(v Values, dir string) (list []redact.Secret) {
	isOrdinary := ordinaryText(v.undeclared(nil), dir)
	for _, s := range secretsOf(v, nil, redact.MinLength) {
		if !s.guessed || !isOrdinary(string(s.Value)) {
			list = append(list, s.Secret)
		}
	}
	return list
}

// unspeakable lists what no message may hold, which is every value whole, however ordinary.
func unspeakable(v Values, untrusted map[string]string, shortest int) (list []redact.Secret) {
	for _, s := range secretsOf(v, untrusted, shortest) {
		list = append(list, redact.Secret{Name: s.Name, Value: s.Value})
	}
	return list
}

// A candidate is a secret value, or a part of one.
type candidate struct {
	redact.Secret
	guessed bool
}

// secretsOf guesses at no value under a length, and also among the untrusted ones that it is given.
func secretsOf(v Values, untrusted map[string]string, shortest int) (list []candidate) {
	add := func(name, value string, guessed bool) {
		value = value[:min(len(value), longestRedacted)]
		parts, isDocument := secretParts(value, !guessed)
		list = append(list, candidate{redact.Secret{Name: name, Value: []byte(value), OnlyEncoded: isDocument}, guessed})
		slices.Sort(parts)
		for _, text := range slices.Compact(parts) {
			list = append(list, candidate{redact.Secret{Name: name, Value: []byte(text)}, guessed})
		}
	}
	for _, name := range profile.SecretNames(v.set.Profile) {
		add(name, v.secrets[name], false)
	}
	for name, secret := range v.Given() {
		add(name, secret.Text(), false)
	}
	for name, value := range v.undeclared(untrusted) {
		if len(value) >= shortest && isLikelySecret(name, value) {
			add(name, value, true)
		}
	}
	return list
}

// undeclared yields every variable that the launch knows of, apart from its secrets.
func (v Values) undeclared(untrusted map[string]string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		more := true
		for _, path := range v.set.Profile.EnvFile {
			for _, entry := range v.envFiles[path] {
				more = more && yield(entry.Name, entry.Value)
			}
		}
		for name, value := range v.set.Profile.Set {
			more = more && yield(name, value.Text)
		}
		for name, value := range untrusted {
			more = more && yield(name, value)
		}
		for _, entry := range v.set.Environ {
			name, value, _ := strings.Cut(entry, "=")
			more = more && yield(name, value)
		}
	}
}

// WarnOfUnredacted names the declared secrets, and the secret-looking variables of env files, that redaction does not cover.
func WarnOfUnredacted(v Values, dir string, warnings *fault.Warnings) {
	for _, name := range profile.SecretNames(v.set.Profile) {
		switch secret, fetched := v.secrets[name]; {
		case fetched && len(strings.TrimSpace(secret)) < redact.MinLength:
			warnings.Add("make it longer, or move it to set if it is no secret", "secret %s is too short to be redacted", fault.Name(name))
		case len(secret) > longestRedacted:
			warnings.Add("keep the child from printing it", "secret %s is redacted only as far as its first 256 KiB", fault.Name(name))
		}
	}
	if len(v.envFiles) == 0 {
		return
	}
	isOrdinary := ordinaryText(v.undeclared(nil), dir)
	for _, path := range v.set.Profile.EnvFile {
		for _, e := range v.envFiles[path] {
			switch _, declared := v.secrets[e.Name]; {
			case e.Value == "" || declared || !isLikelySecret(e.Name, e.Value):
			case len(e.Value) < redact.MinLength:
				warnings.Add("make it longer, if it is a secret", "%s: %s looks secret, and is too short to be redacted", v.set.describeEnvFile(path), fault.Name(e.Name))
			case isOrdinary(e.Value):
				warnings.Add("declare it in secrets, if it is one", "%s: %s looks secret, and is too ordinary to be redacted", v.set.describeEnvFile(path), fault.Name(e.Name))
			}
		}
	}
}

// Scrubber returns a function that makes a child's text fit for a message. It takes out all that
// redaction would, and then what is too short for that or has been put in lower case.
func Scrubber(v Values, untrusted map[string]string) func(text string) string {
	secrets, names := unspeakable(v, untrusted, byChance), map[string]string{}
	for _, secret := range secrets {
		whole := strings.TrimSpace(string(secret.Value))
		for line := range strings.Lines(whole) {
			if line = strings.TrimSpace(line); line == whole || len(line) >= byChance {
				names[line], names[strings.ToLower(line)] = secret.Name, secret.Name
			}
		}
	}
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, text, "[redacted:"+names[text]+"]")
	}
	long, short := redact.New(secrets), strings.NewReplacer(pairs...)
	return func(text string) string {
		var out strings.Builder
		filter := long.NewWriter(&out)
		_, _ = filter.Write([]byte(text)) // a Builder does not fail
		_ = filter.Close()
		return short.Replace(out.String())
	}
}

// isLikelySecret passes over a path, which only says where a secret is.
func isLikelySecret(name, value string) bool {
	return policy.LooksSecret(name, value) && !isPath(value)
}

// isPath must not take a key in base64 for a path because it starts with a slash.
func isPath(value string) bool {
	if strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || filepath.VolumeName(value) != "" {
		return true
	}
	rest, rooted := strings.CutPrefix(value, "/")
	top, _, _ := strings.Cut(rest, "/")
	if !rooted || top == "" {
		return false
	}
	_, err := os.Stat("/" + top)
	return err == nil || len(top) > 2 && strings.Trim(top, "abcdefghijklmnopqrstuvwxyz-_.") == ""
}
