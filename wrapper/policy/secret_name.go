package policy

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// secretName returns why the name suggests a secret, or "". The value can only clear a name, as
// 100 clears MAX_TOKENS.
func secretName(name, value string) string {
	why := guardedSpelling(name, secretNames)
	if why == "" || isTruth(value) || notSecret().cover(name, value) || notSecret().cover(snakeCase(name), value) {
		return ""
	}
	return why
}

// guardedSpelling is guarded for names in any style. It tries the name as it is too, because
// snakeCase would tear a word such as "ToKen" apart.
func guardedSpelling(name string, list func() *ruleSet) string {
	plain, snake := upper(name), snakeCase(name)
	if why := guarded(withoutLookalikes(plain), list); why != "" || snake == plain {
		return why
	}
	return guarded(withoutLookalikes(snake), list)
}

func withoutLookalikes(name string) string {
	for _, word := range lookalikes() {
		name = strings.ReplaceAll(name, word, "X")
	}
	return name
}

// snakeCase spells apiKey2, api-key-2 and api.key.2 as API_KEY_2.
func snakeCase(name string) string {
	snake := make([]byte, 0, len(name)+4)
	var before byte
	for _, c := range []byte(name) {
		if ascii.IsLower(before) && ascii.IsUpper(c) || ascii.IsLetter(before) && ascii.IsDigit(c) {
			snake = append(snake, '_')
		}
		if before = c; !ascii.IsAlphanumeric(c) {
			c = '_'
		}
		snake = append(snake, c)
	}
	return upper(string(snake))
}

func isTruth(value string) bool {
	return strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
}
