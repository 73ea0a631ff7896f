package proxy

import (
	"bytes"
	"encoding/base64"
	"flag"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"pgregory.net/rapid"
)

func init() { // defaults; the command line overrides them
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
}

var sample = secret{Name: "A", Value: []byte("ghp_canary4Qx7Lm2Vt9Zr5K/+"), StandIn: "ghp_0123456789abcdefghijkl", Hosts: []string{"*.example.test", "[::1]:8443"}}

type failer interface{ Fatalf(string, ...any) }

// checkFilter compares the filter, on pieces of the given sizes, with a plain search of the whole text.
func checkFilter(t failer, f *forms, text []byte, sizes []byte) {
	want := bytes.Clone(text)
	for _, form := range f.list {
		for at := range text {
			if bytes.HasPrefix(text[at:], form.text) {
				copy(want[at:], form.standIn)
			}
		}
	}
	var got bytes.Buffer
	stream := &filter{forms: f, to: &got, timer: time.NewTimer(0)} // this timer releases nothing
	rest := text
	for _, size := range sizes {
		n := min(int(size), len(rest))
		_, _ = stream.Write(rest[:n])
		if rest = rest[n:]; len(stream.recent) > 2*f.longest() {
			t.Fatalf("it keeps %d bytes", len(stream.recent))
		}
	}
	if _, _ = stream.write(rest, true); !bytes.Equal(got.Bytes(), want) {
		t.Fatalf("of %q\ngot  %q\nwant %q", text, &got, want)
	}
}

func TestFilterAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[ab/"]{8,12}|[!-~]{8,60}`).Draw(t, "value")
		f := newForms([]secret{{Value: []byte(value), StandIn: strings.Repeat("Z", len(value))}, sample})
		var text []byte
		for range rapid.IntRange(0, 6).Draw(t, "parts") {
			form := rapid.SampledFrom(f.list).Draw(t, "form").text
			text = append(text, rapid.StringMatching(`[ab \n]{0,40}`).Draw(t, "between")...)
			text = append(text, form[:len(form)-rapid.SampledFrom([]int{0, 0, 0, 1, 5}).Draw(t, "cut")]...)
		}
		checkFilter(t, f, text, rapid.SliceOf(rapid.Byte()).Draw(t, "sizes"))
	})
}

func FuzzFilter(f *testing.F) {
	f.Add(slices.Concat([]byte("a "), sample.Value, sample.Value), []byte{3, 9, 1})
	forms := newForms([]secret{sample})
	f.Fuzz(func(t *testing.T, text, sizes []byte) { checkFilter(t, forms, text, sizes) })
}

func TestAValueIsFoundAnywhereInBase64(t *testing.T) {
	f := newForms([]secret{sample})
	rapid.Check(t, func(t *rapid.T) {
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		before, after := rapid.SliceOf(rapid.Byte()).Draw(t, "before"), rapid.SliceOf(rapid.Byte()).Draw(t, "after")
		got, err := encoding.DecodeString(string(f.clean(encoding.AppendEncode(nil, slices.Concat(before, sample.Value, after)))))
		// The last byte shares a character with what follows.
		if err != nil || !bytes.HasPrefix(got, append(before, sample.StandIn[:len(sample.StandIn)-1]...)) || !bytes.HasSuffix(got, after) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestWhatWaitsTellsNothingOfTheValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for text, want := range map[string][2]string{ // at once, and after the pause
			"a line\n":            {"a line\n", "a line\n"},
			"a ghp_c":             {"a ", "a ghp_c"},
			"a ghp_x":             {"a ", "a ghp_x"},
			"a ghp_canary4Qx7Lm2": {"a ", "a "},
		} {
			var got bytes.Buffer
			stream := &filter{forms: newForms([]secret{sample}), to: &got}
			sofar := func() string {
				stream.mu.Lock()
				defer stream.mu.Unlock()
				return got.String()
			}
			_, _ = stream.Write([]byte(text))
			atOnce := sofar()
			time.Sleep(2 * pause)
			if have := [2]string{atOnce, sofar()}; have != want {
				t.Errorf("%q: got %q, want %q", text, have, want)
			}
			if rest, isStart := strings.CutPrefix("a "+string(sample.Value), text); isStart {
				if _, _ = stream.write([]byte(rest), true); sofar() != want[1]+("a " + sample.StandIn)[len(want[1]):] {
					t.Errorf("%q and its rest: got %q", text, sofar())
				}
			}
			stream.stop()
		}
	})
}

func checkTarget(t failer, text string) {
	parsed, ok := hosts.ParseTarget(text)
	if !ok {
		return
	}
	if again, ok := hosts.ParseTarget(parsed.String()); !ok || again != parsed || strings.ContainsAny(parsed.Host, "/@%\\ \r\n\x00[]") {
		t.Fatalf("%q became %q, and then %q", text, parsed, again)
	}
	want := parsed.Port == 443 && strings.HasSuffix(parsed.Host, ".example.test") || parsed == target{Host: "::1", Port: 8443}
	if got, _ := goesTo(sample, parsed); got != want {
		t.Fatalf("%q gets the secret: %v", text, got)
	}
}

func TestATargetHasOneSpelling(t *testing.T) {
	parts := []string{"a", "A.", ".", "example", ".example.test", "EXAMPLE.test", "\u212a", "@", "/", "%", "[0::1]", "[::ffff:1.2.3.4]", "1.2.3.4"}
	rapid.Check(t, func(t *rapid.T) {
		host := strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 3).Draw(t, "host"), "")
		checkTarget(t, host+rapid.SampledFrom([]string{":443", ":0443", ":8443", ":99999", ""}).Draw(t, "port"))
	})
}

func FuzzTarget(f *testing.F) {
	f.Add("API.example.test.:443")
	f.Add("[::1]:8443")
	f.Fuzz(func(t *testing.T, text string) { checkTarget(t, text) })
}

// FuzzSwap holds that a header changes only if it has the stand-in, and that a cookie never does.
func FuzzSwap(f *testing.F) {
	f.Add("Bearer " + sample.StandIn)
	f.Add("basic  " + base64.RawStdEncoding.EncodeToString([]byte("me:"+sample.StandIn)))
	f.Add("Basic !")
	f.Fuzz(func(t *testing.T, text string) {
		h := http.Header{"Authorization": {text}, "Cookie": {text}}
		used, got := swap(h, []secret{sample}), h.Get("Authorization")
		login, _ := base64.StdEncoding.DecodeString(got[min(len("Basic "), len(got)):])
		switch {
		case h.Get("Cookie") != text, used == nil && (got != text || strings.Contains(text, sample.StandIn)):
			t.Errorf("%q became %q", text, h)
		case used != nil && !bytes.Contains(append(login, got...), sample.Value):
			t.Errorf("%q became %q, without the value", text, got)
		}
	})
}

func TestAnotherReleaseIsRefused(t *testing.T) {
	launcher := bytes.NewBufferString(`{"Protocol": 3}`)
	if err := Serve(launcher); err != nil || !strings.Contains(launcher.String(), "another release") {
		t.Errorf("%v, %s", err, launcher)
	}
}
