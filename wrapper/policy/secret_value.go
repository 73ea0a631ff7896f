package policy

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

const holdsCredentials = "its value holds credentials"

// holdsSecret reports whether a value shows a secret, whatever its name is. Each check is linear in
// the value's length, and reads its list only after it has met something to look up.
func holdsSecret(name, value string) bool {
	if showsSecret(name, value) {
		return true
	}
	// Key files and configuration are often put in base64 to fit them on one line.
	const shortestEncoded = 16
	return len(value) >= shortestEncoded && showsSecret(name, decodeText(value))
}

func showsSecret(name, value string) bool {
	return holdsKeyFile(value) || holdsToken(value) || holdsSecretField(value) ||
		addressHoldsSecret(name, value) || holdsBareLogin(name, value)
}

// decodeText returns the text that a value holds in base64, or "".
func decodeText(value string) string {
	if !ascii.MadeOf(value, "+/=\r\n") {
		return ""
	}
	text, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=\r\n"))
	if err != nil || !utf8.Valid(text) {
		return ""
	}
	return string(text)
}

// holdsKeyFile knows private keys by their armour. A certificate or a public key is none.
func holdsKeyFile(value string) bool {
	marks := []string{"PRIVATE KEY--", "PRIVATE KEY --", "PRIVATE KEY BLOCK--", "OpenVPN Static key", "PuTTY-User-Key-File-"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(value, mark) })
}

// No token is shorter than this, and no format asks for a shorter run.
const shortestToken, shortestRun = 20, 8

func holdsToken(value string) bool {
	for value != "" {
		word := firstWord(value)
		if isToken(word) || isAuthorization(word, value[len(word):]) {
			return true
		}
		value = value[min(len(word)+1, len(value)):]
	}
	return false
}

func isToken(word string) bool {
	if len(word) < shortestToken || longestRun(word) < shortestRun {
		return false
	}
	// A JSON Web Token is a JSON header in base64, and at least two more parts.
	if strings.HasPrefix(word, "eyJ") && strings.Count(word, ".") >= 2 {
		return true
	}
	for _, format := range tokenFormats() {
		if rest, ok := strings.CutPrefix(word, format.Prefix); ok && longestRun(rest) >= format.Run {
			return true
		}
	}
	return false
}

func longestRun(s string) int {
	longest, run := 0, 0
	for i := range len(s) {
		if run++; !ascii.IsAlphanumeric(s[i]) {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// isAuthorization knows the value of an Authorization header that stands without its name.
func isAuthorization(scheme, rest string) bool {
	bearer := strings.EqualFold(scheme, "Bearer")
	if !bearer && !strings.EqualFold(scheme, "Basic") || !strings.HasPrefix(rest, " ") {
		return false
	}
	proof := firstWord(rest[1:])
	if bearer {
		return len(proof) >= shortestRun
	}
	return strings.Contains(decodeText(proof[:len(proof)/4*4]), ":")
}

// holdsSecretField finds password=x in a connection string or among options, "password": "x" in
// JSON, password: x in YAML or a header, and --password x on a command line.
func holdsSecretField(value string) bool {
	const padding = " \t\"'\\"
	for i := 1; i < len(value); i++ {
		before, after := value[:i], value[i+1:]
		var key string
		switch value[i] {
		case '=':
			key = lastWord(strings.TrimRight(before, padding))
		case ':':
			// A bare colon more often stands before a port, a tag or the next folder of a list.
			if quoted := strings.TrimRight(before, padding); len(quoted) < len(before) || strings.HasPrefix(after, " ") {
				key = lastWord(quoted)
			}
		case ' ':
			if key = lastWord(before); !strings.HasPrefix(key, "--") || strings.HasPrefix(key, "--no-") || strings.HasPrefix(after, "-") {
				key = ""
			}
		}
		if len(key) > 1 && isFilled(after) && guardedSpelling(strings.TrimLeft(key, "-"), secretFields) != "" {
			return true
		}
	}
	return false
}

// isFilled reports whether the text after a key starts with a value that could be a secret.
func isFilled(text string) bool {
	text = strings.TrimLeft(text, " \t")
	if text == "" || strings.HasPrefix(text, `""`) || strings.HasPrefix(text, "''") || strings.IndexByte(";&,\n", text[0]) >= 0 {
		return false
	}
	// A switch is no secret, and neither is a level in a log filter such as token=debug.
	switch word := firstWord(strings.TrimLeft(text, `"'`)); upper(word) {
	case "TRUE", "FALSE", "NULL", "OFF", "TRACE", "DEBUG", "INFO", "WARN", "ERROR":
		rest := strings.TrimLeft(text, `"'`)[len(word):]
		return rest != "" && strings.IndexByte(" \t\r\n\"',;&}", rest[0]) < 0
	}
	return true
}
