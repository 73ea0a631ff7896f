package redact

import (
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

const (
	upperHex = "0123456789ABCDEF"
	lowerHex = "0123456789abcdef"
)

// unreserved is the punctuation that each well-known percent-encoder leaves as it is.
var unreserved = [...]string{
	"-._~",                 // RFC 3986, curl, jq and Go's QueryEscape
	"-._~/",                // Python's quote
	"-._~!*'()",            // JavaScript's encodeURIComponent
	"-._~!*'()#$&+,/:;=?@", // JavaScript's encodeURI
	"-._*",                 // HTML forms and Java
	"-._",                  // PHP's urlencode
	"-._!*()",              // .NET's UrlEncode
	"-._~$&+:=@",           // Go's PathEscape
	"-._~$&+,/:;=@",        // the path of a Go URL
	"-._~$&+,;=",           // the password of a Go URL
	"",
}

func appendPercent(all []string, value string) []string {
	sets := unreserved[:]
	if len(value) > large {
		sets = sets[:1]
	}
	var present [256]bool
	for i := range len(value) {
		present[value[i]] = true
	}
	var tried []string
	out := make([]byte, 0, len("%XX")*len(value))
	for _, set := range sets {
		// Sets that differ only in characters that the value lacks give the same forms.
		kept := strings.Map(func(r rune) rune {
			if present[r] {
				return r
			}
			return -1
		}, set)
		if slices.Contains(tried, kept) {
			continue
		}
		tried = append(tried, kept)
		for _, digits := range [...]string{upperHex, lowerHex} {
			out = percent(out[:0], value, kept, digits, false)
			all = appendNew(all, out)
			if present[' '] {
				out = percent(out[:0], value, kept, digits, true)
				all = appendNew(all, out)
			}
		}
	}
	return all
}

func percent(out []byte, value, kept, digits string, plus bool) []byte {
	for i := range len(value) {
		switch c := value[i]; {
		case ascii.IsAlphanumeric(c) || strings.IndexByte(kept, c) >= 0:
			out = append(out, c)
		case c == ' ' && plus:
			out = append(out, '+')
		default:
			out = append(out, '%', digits[c>>4], digits[c&15])
		}
	}
	return out
}

// jsonDialect is the choices that JSON leaves to an encoder.
type jsonDialect struct {
	digits string
	extra  string // These characters are written as \uXXXX too.
	ascii  bool   // So is everything outside ASCII.
	slash  bool
}

var jsonDialects = [...]jsonDialect{
	{digits: lowerHex},                                     // JavaScript
	{digits: lowerHex, extra: "<>&\u2028\u2029"},           // Go
	{digits: lowerHex, extra: "\x7f", ascii: true},         // Python
	{digits: lowerHex, ascii: true, slash: true},           // PHP
	{digits: lowerHex, extra: "\x7f"},                      // jq
	{digits: lowerHex, slash: true},                        // json-c
	{digits: lowerHex, extra: "<>&='\u2028\u2029"},         // Gson
	{digits: upperHex, ascii: true},                        // Jackson, when it writes ASCII
	{digits: upperHex, extra: "<>&'+`\"\x7f", ascii: true}, // .NET
}

// appendJSON also covers JSON inside a JSON string, as an MCP server answers. Each level can have its own encoder.
func appendJSON(all []string, value string) []string {
	dialects, levels := jsonDialects[:], 3
	switch {
	case len(value) > large:
		dialects, levels = dialects[:4], 1
	case len(value) > 16<<10:
		levels = 1
	case len(value) > 256:
		levels = 2
	}
	forms, done := []string{value}, 0
	out := make([]byte, 0, len(`\uXXXX`)*len(value))
	for level := range levels {
		latest := forms[done:]
		done = len(forms)
		for _, text := range latest {
			for _, d := range dialects {
				out = d.escape(out[:0], text)
				forms = appendNew(forms, out)
			}
		}
		if level == 1 {
			dialects = dialects[:1] // each multiplies the forms
		}
	}
	return append(all, forms[1:]...)
}

func (d jsonDialect) escape(out []byte, value string) []byte {
	for i, r := range value {
		if ascii.IsAlphanumeric(r) {
			out = append(out, byte(r))
			continue
		}
		switch short := strings.IndexRune("\"\\\b\f\n\r\t", r); {
		case short >= 0 && !strings.ContainsRune(d.extra, r):
			out = append(out, '\\', `"\bfnrt`[short])
		case r == '/' && d.slash:
			out = append(out, `\/`...)
		case r < ' ' || r >= utf8.RuneSelf && d.ascii || strings.ContainsRune(d.extra, r) || isInvalid(r, value[i:]):
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				out = append(out, '\\', 'u', d.digits[unit>>12], d.digits[unit>>8&15], d.digits[unit>>4&15], d.digits[unit&15])
			}
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// isInvalid tells a byte that is not UTF-8 from a real U+FFFD. r is the first character of s.
func isInvalid(r rune, s string) bool { return r == utf8.RuneError && !strings.HasPrefix(s, "\ufffd") }

// appendShell adds what stands between the outer quotes in the trace of set -x.
func appendShell(all []string, value string) []string {
	for _, quote := range [...]string{`'\''`, `'"'"'`} {
		quoted := strings.ReplaceAll(value, "'", quote)
		if quoted != value {
			all = append(all, quoted, strings.ReplaceAll(quoted, "\n", "\r\n"))
		}
	}
	all = appendNew(all, dollarQuoted(value, false))
	return appendNew(all, dollarQuoted(value, true))
}

// dollarQuoted is the inside of bash's $'…', which keeps printable characters only if the locale has them.
func dollarQuoted(value string, utf8Locale bool) []byte {
	out := make([]byte, 0, len(`\ooo`)*len(value))
	for value != "" {
		r, size := utf8.DecodeRuneInString(value)
		printable := !unicode.IsControl(r) && (r < utf8.RuneSelf || utf8Locale && !isInvalid(r, value) && r != '\u2028' && r != '\u2029')
		switch short := strings.IndexRune("'\\\a\b\x1b\f\n\r\t\v", r); {
		case short >= 0:
			out = append(out, '\\', `'\abEfnrtv`[short])
		case printable:
			out = append(out, value[:size]...)
		default:
			for _, c := range []byte(value[:size]) {
				out = append(out, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			}
		}
		value = value[size:]
	}
	return out
}

// appendBackslashed adds the ways in which shells and interpreters print a string with backslashes.
func appendBackslashed(all []string, value string) []string {
	for _, special := range [...]string{
		"\"$\\`",                   // bash's export -p and declare -p
		" !\"$&'()*,;<>?[\\]^`{|}", // printf %q
		`\`, `\'`,                  // Python's repr and Node's console.log
	} {
		all = appendNew(all, backslashed(value, func(c byte) bool { return strings.IndexByte(special, c) >= 0 }))
	}
	for _, quote := range [...]string{"'", `\'`} { // Python's bytes
		var out []byte
		for _, c := range []byte(value) {
			switch short := strings.IndexByte("\\\n\r\t", c); {
			case c == '\'':
				out = append(out, quote...)
			case short >= 0:
				out = append(out, '\\', `\nrt`[short])
			case c < ' ' || c > '~':
				out = hex.AppendEncode(append(out, `\x`...), []byte{c})
			default:
				out = append(out, c)
			}
		}
		all = appendNew(all, out)
	}
	return all
}

// appendPattern adds what bash's trace makes of a quoted pattern, as in [[ $given == "$TOKEN" ]].
func appendPattern(all []string, value string) []string {
	all = appendNew(all, backslashed(value, func(byte) bool { return true }))
	return appendNew(all, backslashed(value, utf8.RuneStart))
}

func backslashed(value string, needs func(byte) bool) []byte {
	out := make([]byte, 0, 2*len(value))
	for _, c := range []byte(value) {
		if needs(c) {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return out
}
