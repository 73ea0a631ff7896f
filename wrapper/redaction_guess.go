package wrapper

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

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
