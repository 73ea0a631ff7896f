package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"flag"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// The command line overrides these.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
}

var marker = regexp.MustCompile(`\[redacted:.\]`)

// inPieces cycles through cuts. Each gives the size of a write and, if it is odd, a pause after it.
func inPieces(set *Set, stream string, cuts []byte) string {
	var out screen
	w := set.NewWriter(&out)
	for i := 0; stream != ""; i++ {
		cut := cuts[i%len(cuts)]
		size := min(int(cut/2)+1, len(stream))
		_, _ = io.WriteString(w, stream[:size])
		stream = stream[size:]
		time.Sleep(time.Duration(cut%2) * time.Second)
	}
	_ = w.Close()
	return out.String()
}

func drawCuts(t *rapid.T) []byte { return rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "cuts") }

// encode uses the standard library, so that the forms are not checked against themselves.
// It returns a text and how many characters of it may stay, because they do not come from the value alone.
func encode(t *rapid.T, value string) (text string, others int) {
	switch rapid.IntRange(0, 2).Draw(t, "kind") {
	case 0:
		quoted, _ := json.Marshal(value)
		inJSON, inHex := string(quoted[1:len(quoted)-1]), hex.EncodeToString([]byte(value))
		return rapid.SampledFrom([]string{
			value, strings.ReplaceAll(value, "\n", "\r\n"), inHex, strings.ToUpper(inHex), inJSON,
			url.QueryEscape(value), url.PathEscape(value), url.User(value).String(), strings.ReplaceAll(value, "'", `'\''`),
		}).Draw(t, "text"), 0
	case 1:
		text = hex.EncodeToString([]byte(value))
		return wrapped(text, 60, "\n"), 0
	}
	encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.URLEncoding, base64.RawStdEncoding, base64.RawURLEncoding}).Draw(t, "alphabet")
	text = encoding.EncodeToString([]byte(strings.Repeat("\x00", rapid.IntRange(0, 120).Draw(t, "before")) + value + strings.Repeat("\x00", rapid.IntRange(0, 4).Draw(t, "after"))))
	width, end := rapid.SampledFrom([]int{64, 76, 9999}).Draw(t, "width"), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
	return wrapped(text, width, end), len(text) - (len(value)*8/6 - 1)
}

func TestNoFormComesOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			value := "f" + rapid.StringOfN(rapid.RuneFrom([]rune("fk9 \n\t\x01'\"\\/+&<>?~%=é😀\u2028")), 6, 90, -1).Draw(t, "value") + "k"
			text, others := encode(t, value)
			count := func(out string) int {
				return len(strings.NewReplacer("\r", "", "\n", "").Replace(marker.ReplaceAllString(out, "")))
			}
			const before, after = "Some text that the filter skips: ", " (and more of that text)"
			stream := before + text + after
			others += len(before + after)

			// Without pauses nothing of the form is left, and each pause can show only a short start.
			cuts := drawCuts(t)
			steady := slices.Clone(cuts)
			for i := range steady {
				steady[i] &^= 1
			}
			if got := inPieces(setOf(value), stream, steady); count(got) > others {
				t.Fatalf("%q gave %q", stream, got)
			}
			if got := inPieces(setOf(value), stream, cuts); !marker.MatchString(got) || strings.Contains(got, text) ||
				!strings.Contains(value, "\n") && count(got) >= others+MinLength {
				t.Fatalf("with pauses, %q gave %q", stream, got)
			}
		})
	})
}

// unmasked is the slow and plain way to take every form out of a stream.
func unmasked(set *Set, stream string) string {
	var places []int
	var joined []byte
	data := []byte(stream)
	for i, c := range data {
		if c != '\r' && c != '\n' || !isWrap(data, i) {
			places, joined = append(places, i), append(joined, c)
		}
	}
	hidden := make([]bool, len(stream))
	hide := func(start, end int) { copy(hidden[start:], slices.Repeat([]bool{true}, end-start)) }
	for _, f := range set.forms {
		for i := range len(stream) {
			if strings.HasPrefix(stream[i:], f.text) {
				hide(i, i+len(f.text))
			}
			if end := i + len(f.text); end <= len(joined) && string(joined[i:end]) == f.text {
				hide(places[i], places[end-1]+1)
			}
		}
	}
	var out []byte
	for i, c := range data {
		if !hidden[i] {
			out = append(out, c)
		}
	}
	return string(out)
}

// checkStream compares the Writer with unmasked. Nothing in its arguments may look like a marker.
func checkStream(t rapid.TB, values []string, stream string, cuts []byte) {
	// No value holds this character, so the stream does not end in the middle of one.
	stream += "]"
	set := setOf(values...)
	whole, want := filtered(set, stream, len(stream)), unmasked(set, stream)
	if got := marker.ReplaceAllString(whole, ""); got != want {
		t.Fatalf("%q gave %q, want %q between the markers", stream, whole, want)
	}
	if got := filtered(set, stream, int(cuts[0])); got != whole {
		t.Fatalf("%q gave %q in pieces, and %q whole", stream, got, whole)
	}
	paused := inPieces(set, stream, cuts)
	if want == stream && paused != stream {
		t.Fatalf("%q holds no secret, and became %q", stream, paused)
	}
	for _, part := range marker.Split(paused, -1) {
		if i := slices.IndexFunc(set.forms, func(f form) bool { return strings.Contains(part, f.text) }); i >= 0 {
			t.Fatalf("%q gave %q, which holds %q", stream, paused, set.forms[i].text)
		}
	}
}

func TestExactlyTheFormsAreTakenOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			// A small alphabet makes values that overlap each other and themselves.
			values := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aaabb\n")), 8, 20, -1), 1, 4).Draw(t, "values")
			pieces := []string{"a", "b", "\n", "\r\n", "\r", " ", "\x00\xff", strings.Repeat("x", 55), strings.Repeat("ab", 30)}
			for _, value := range values {
				cut := rapid.IntRange(1, 7).Draw(t, "cut")
				pieces = append(pieces, value, value[:cut], value[cut:], value[:cut]+"\n"+value[cut:], inBase64Text(value))
			}
			checkStream(t, values, strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "stream"), ""), drawCuts(t))
		})
	})
}

func FuzzWriter(f *testing.F) {
	f.Add(token, "456789-fake", "a "+token+"-fake fake-tok", []byte{5, 2})
	f.Add(pem, "it's é\x00 fake", pem+wrapped(inBase64Text(pem), 64, "\r\n"), []byte{1})
	f.Fuzz(func(t *testing.T, a, b, stream string, cuts []byte) {
		if len(cuts) == 0 || strings.ContainsAny(a+b+stream, `[]{"`) {
			t.Skip("the checks keep brackets for markers, and know nothing of JSON")
		}
		synctest.Test(t, func(t *testing.T) { checkStream(t, []string{a, b}, stream, cuts) })
	})
}
