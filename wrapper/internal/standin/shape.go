// Package standin is the launcher's half of hermex-proxy: it makes the stand-in of a secret with hosts, starts the proxy
// and defines their messages. It imports neither TLS nor HTTP, which would slow every launch.
package standin

import (
	"crypto/sha256"
	"math/rand/v2"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/issuers"
)

// fewestRandom keeps a stand-in, and the value that is taken out of answers, from turning up by chance.
const fewestRandom = 8

// Make returns a text with the length, the separators and the alphabet of value. A prefix
// that only says who issued the value stays, since programs check it.
//
// The text is random, or with a seed always the same for values of one shape. Programs have stored those, so they never change.
func Make(value, seed string) (string, error) { return draw(value, seed, value) }

// IsEarlier reports whether text is what Make has given with that seed, for a value of any shape.
// A program that has saved it can so go on after the key has been replaced.
func IsEarlier(text, seed string) bool {
	again, err := draw(text, seed, "")
	return err == nil && again == text
}

func draw(value, seed, avoid string) (string, error) {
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
	// It need not be hard to guess: only the launch's own child can reach the proxy with it.
	random := rand.Uint64
	if seed != "" {
		random = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Uint64
	}
	for first := true; first || string(standIn) == avoid; first = false {
		for _, i := range places {
			standIn[i] = alphabet[random()%uint64(len(alphabet))]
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
