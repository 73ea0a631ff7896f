package text

import (
	"strings"
	"testing"
)

func TestDamageIsRefusedWithItsLine(t *testing.T) {
	for name, data := range map[string]string{
		"half a unit":              "\xff\xfea\x00\n\x00b",
		"half a pair at the end":   "\xff\xfea\x00\n\x00\x3d\xd8",
		"half a pair in a line":    "\xfe\xff\x00\n\xd8\x3d\x00b\x00\n\x00c",
		"a pair the wrong way":     "\xfe\xff\x00\n\xde\x00\xd8\x3d",
		"Latin-1 after a mark":     "\ufeffa\n\xe9",
		"Latin-1 after a U+FFFD":   "\ufffd\n\xe9",
		"an end that reads as one": "\xff\xfe\n\x00\x00\xd8\xef\xbf\xbd",
	} {
		if got, err := Decode([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), "line 2: the text is not UTF-8") {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestSoundTextIsKept(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "a": "a", "\xff\xfe": "", "\ufffd": "\ufffd", "\ufeff\ufffd\r\n": "\ufffd\n", "\xff\xfe\x3d\xd8\x00\xde": "\U0001f600",
	} {
		if got, err := Decode([]byte(data)); got != want || err != nil {
			t.Errorf("%q: %q, %v", data, got, err)
		}
	}
}
