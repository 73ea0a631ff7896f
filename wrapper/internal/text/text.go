// Package text reads a file in the encodings that editors save it in.
package text

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Flaw is why a file is not text. The caller words the message, because it knows what the file is for.
type Flaw int

// The flaws that Decode finds.
const (
	None Flaw = iota
	NUL
	NotUTF8
	LoneCR
)

// Decode returns UTF-8 with no byte-order mark and with LF line ends, or else a flaw and its line.
func Decode(data []byte) (decoded string, flaw Flaw, number int) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		data = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		data = fromUTF16(data, binary.BigEndian)
	}
	decoded = strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if before, _, found := strings.Cut(decoded, "\x00"); found {
		return "", NUL, 1 + strings.Count(before, "\n")
	}
	for line := range strings.Lines(decoded) {
		number++
		if !utf8.ValidString(line) {
			return "", NotUTF8, number
		}
		if strings.Contains(line, "\r") {
			return "", LoneCR, number
		}
	}
	return decoded, None, 0
}

// fromUTF16 converts to UTF-8. Damaged input ends in a byte that Decode refuses.
func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	var out []byte
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))); r == utf8.RuneError {
				break
			}
			data = data[2:]
		}
		out = utf8.AppendRune(out, r)
	}
	if len(data) > 0 {
		out = append(out, 0xff)
	}
	return out
}
