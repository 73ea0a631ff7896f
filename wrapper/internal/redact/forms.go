package redact

import (
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// large is the size above which the rarer variants are left out, because each is a copy of the value.
const large = 128 << 10

// spellings returns the forms of a value.
func spellings(value string, onlyEncoded bool) []string {
	// White space around a value stays in the output, so that a redacted line still ends.
	bare := trim(value)
	if len(bare) < MinLength {
		bare = value
	}
	inHex := hex.EncodeToString([]byte(bare))
	all := make([]string, 0, 32)
	all = append(all, inHex, strings.ToUpper(inHex))
	all = appendBase64(all, bare)
	if bare != value && len(value) <= large {
		all = appendBase64(all, value)
	}
	if onlyEncoded {
		return appendPercent(all, bare)
	}
	all = append(all, bare, strings.ReplaceAll(bare, "\n", "\r\n"))
	if !ascii.MadeOf(bare, "") {
		all = appendPercent(all, bare)
		all = appendJSON(all, bare)
		all = appendShell(all, bare)
	}
	if len(bare) <= large {
		all = appendPattern(appendBackslashed(all, bare), bare)
	}
	return appendLines(all, bare)
}

func trim(s string) string { return strings.Trim(s, " \t\r\n") }

// appendNew allocates only for a new form, because most encoders agree on most values.
func appendNew(all []string, text []byte) []string {
	if slices.ContainsFunc(all, func(s string) bool { return s == string(text) }) {
		return all
	}
	return append(all, string(text))
}

// appendLines covers a value whose lines are indented, prefixed or picked out.
func appendLines(all []string, value string) []string {
	for line := range strings.Lines(value) {
		line = trim(line)
		// The frame of a PEM key is public, and frames other keys too.
		frame := strings.HasSuffix(line, "-----") && (strings.HasPrefix(line, "-----BEGIN ") || strings.HasPrefix(line, "-----END "))
		if len(line) >= MinLength && len(line) < len(value) && !frame {
			all = append(all, line)
		}
	}
	return all
}

// appendBase64 adds the characters that the value alone decides, for each place in a group of three
// bytes where it can start. It adds the endings too, so that nothing is left when the value comes last.
func appendBase64(all []string, value string) []string {
	shifted := append([]byte{0, 0}, value...)
	for shift := range 3 {
		data := shifted[2-shift:]
		first, decided, unpadded := (shift*8+5)/6, len(data)*8/6, (len(data)*8+5)/6
		add := func(text string) { all = append(all, text[first:decided], text[first:unpadded], text[first:]) }
		standard := base64.StdEncoding.EncodeToString(data)
		add(standard)
		if strings.ContainsAny(standard, "+/") {
			add(base64.URLEncoding.EncodeToString(data))
		}
	}
	return all
}
