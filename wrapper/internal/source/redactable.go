package source

import (
	"encoding/json"
	"maps"
	"net/url"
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

// Redactable lists what must not come out: each secret, and each variable that looks like one, passed or not.
func Redactable(v Values) []redact.Secret { return secretsOf(v, nil, redact.MinLength) }

// secretsOf guesses at no value under a length, and also among the untrusted ones that it is given.
func secretsOf(v Values, untrusted map[string]string, shortest int) (list []redact.Secret) {
	add := func(name, value string) {
		value = value[:min(len(value), longestRedacted)]
		for _, text := range append([]string{value}, secretParts(value)...) {
			list = append(list, redact.Secret{Name: name, Value: []byte(text)})
		}
	}
	for _, name := range profile.SecretNames(v.set.Profile) {
		add(name, v.secrets[name])
	}
	for name, secret := range v.Given() {
		add(name, secret.Text())
	}
	guess := func(name, value string) {
		if len(value) >= shortest && isLikelySecret(name, value) {
			add(name, value)
		}
	}
	for _, path := range v.set.Profile.EnvFile {
		for _, entry := range v.envFiles[path] {
			guess(entry.Name, entry.Value)
		}
	}
	for name, value := range v.set.Profile.Set {
		guess(name, value.Text)
	}
	for name, value := range untrusted {
		guess(name, value)
	}
	for _, entry := range v.set.Environ {
		name, value, _ := strings.Cut(entry, "=")
		guess(name, value)
	}
	return list
}

// WarnOfUnredacted names the declared secrets that redaction cannot cover.
func WarnOfUnredacted(v Values, warnings *fault.Warnings) {
	for _, name := range profile.SecretNames(v.set.Profile) {
		switch secret, fetched := v.secrets[name]; {
		case fetched && len(strings.TrimSpace(secret)) < redact.MinLength:
			warnings.Add("make it longer, or move it to set if it is no secret", "secret %s is too short to be redacted", fault.Name(name))
		case len(secret) > longestRedacted:
			warnings.Add("keep the child from printing it", "secret %s is redacted only as far as its first 256 KiB", fault.Name(name))
		}
	}
	for _, path := range v.set.Profile.EnvFile {
		for _, e := range v.envFiles[path] {
			if e.Value != "" && len(e.Value) < redact.MinLength && isLikelySecret(e.Name, e.Value) {
				warnings.Add("make it longer, if it is a secret", "%s: %s looks secret, and is too short to be redacted", v.set.describeEnvFile(path), fault.Name(e.Name))
			}
		}
	}
}

// Scrubber returns a function that makes a child's text fit for a message. It takes out all that
// redaction would, and then what is too short for that or has been put in lower case.
func Scrubber(v Values, untrusted map[string]string) func(text string) string {
	secrets, names := secretsOf(v, untrusted, byChance), map[string]string{}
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

// secretParts returns what a program prints once it has taken a value apart: the password of an
// address, and the secret-looking fields of a connection string or of a JSON object.
func secretParts(value string) (parts []string) {
	add := func(part string) {
		if parts = append(parts, part); strings.Contains(part, "%") {
			decoded, _ := url.PathUnescape(part) // empty if it is not encoded after all
			parts = append(parts, decoded)
		}
	}
	var object map[string]any
	if strings.HasPrefix(strings.TrimSpace(value), "{") && json.Unmarshal([]byte(value), &object) == nil {
		return secretFields(nil, "", object)
	}
	if _, rest, found := strings.Cut(value, "://"); found {
		_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
		add(password)
	}
	for pair := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&?", r) }) {
		if name, part, found := strings.Cut(pair, "="); found && policy.LooksSecret(name, part) {
			add(strings.Trim(part, `"'`))
		}
	}
	return parts
}

func secretFields(parts []string, name string, value any) []string {
	switch v := value.(type) {
	case string:
		if isLikelySecret(name, v) {
			parts = append(parts, v)
		}
	case []any:
		for _, item := range v {
			parts = secretFields(parts, name, item)
		}
	case map[string]any:
		for key, item := range v {
			parts = secretFields(parts, key, item)
		}
	}
	return parts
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
