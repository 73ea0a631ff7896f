// Package standin is the launcher's half of hermex-proxy: it makes the stand-in of a secret with hosts, starts the proxy
// and defines their messages. It imports neither TLS nor HTTP, which would slow every launch.
package standin

import (
	"math/rand/v2"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/issuers"
)

// fewestRandom keeps a stand-in, and the value that is taken out of answers, from turning up by chance.
const fewestRandom = 8

// Make returns a random text with the length, the separators and the alphabet of value. A prefix
// that only says who issued the value stays, since programs check it.
func Make(value string) (string, error) {
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r == 0x7f }) || strings.TrimSpace(value) != value {
		return "", fault.New("make it one line with nothing around it, or do without hosts",
			"it holds a line break or a control character, or has a space at an end, so it cannot go into a header")
	}
	var places []int
	var secret []byte
	for i := len(issuers.Prefix(value)); i < len(strings.TrimRight(value, "=")); i++ {
		if strings.IndexByte("-_.: ", value[i]) < 0 {
			places, secret = append(places, i), append(secret, value[i])
		}
	}
	if len(places) < fewestRandom {
		return "", fault.New("make it longer, or do without hosts", "it is too short for a stand-in, which takes %d characters beside separators", fewestRandom)
	}
	alphabet, standIn := alphabetOf(string(secret)), []byte(value)
	for string(standIn) == value {
		for _, i := range places {
			standIn[i] = alphabet[rand.IntN(len(alphabet))] // the runtime's generator cannot be predicted
		}
	}
	return string(standIn), nil
}

// alphabetOf goes by the whole text, since the class of each character would give too much away.
func alphabetOf(text string) string {
	const digits, lower, upper = "0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for _, alphabet := range []string{digits, digits + lower[:6], digits + upper[:6], digits + lower, digits + upper} {
		if strings.Trim(text, alphabet) == "" {
			return alphabet
		}
	}
	return digits + lower + upper
}
