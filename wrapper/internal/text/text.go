// Package text reads a file in the encodings that editors save it in.
package text

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// Decode returns UTF-8 with no byte-order mark and with LF line ends. An error starts with "line N: ".
func Decode(data []byte) (string, error) {
	const saveAs = "save the file as UTF-8 text"
	plain, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it never fails, but writes U+FFFD for damaged UTF-16
	converted := !bytes.Equal(plain, bytes.TrimPrefix(data, []byte("\ufeff")))
	decoded := strings.ReplaceAll(string(plain), "\r\n", "\n")
	if before, _, found := strings.Cut(decoded, "\x00"); found {
		return "", fault.New(saveAs, "line %d: a NUL byte: a binary file, or UTF-16 without a byte-order mark", 1+strings.Count(before, "\n"))
	}
	number := 0
	for line := range strings.Lines(decoded) {
		switch number++; {
		case !utf8.ValidString(line) || converted && strings.Contains(line, "\ufffd"):
			return "", fault.New(saveAs, "line %d: the text is not UTF-8", number)
		case strings.Contains(line, "\r"):
			return "", fault.New("save the file with LF or CRLF line ends", "line %d: a lone carriage return", number)
		}
	}
	return decoded, nil
}
