package redact

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	token = "fake-token-0123456789"
	pem   = "-----BEGIN FAKE KEY-----\nfakeLineOne0000\nfakeLineTwo1111\nend=\n-----END FAKE KEY-----\n"
)

// setOf names the values A, B, C and so on.
func setOf(values ...string) *Set {
	var secrets []Secret
	for i, value := range values {
		secrets = append(secrets, Secret{Name: string(rune('A' + i)), Value: []byte(value)})
	}
	return New(secrets)
}

// screen collects output that the timer may write to at any moment.
type screen struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf.Write(p)
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buf.String()
}

// filtered writes the stream in pieces of one size. A screen never fails, so neither does the Writer.
func filtered(set *Set, stream string, size int) string {
	var out screen
	w := set.NewWriter(&out)
	for piece := range slices.Chunk([]byte(stream), max(size, 1)) {
		_, _ = w.Write(piece)
	}
	_ = w.Close()
	return out.String()
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func wrapped(text string, width int, end string) string {
	var out strings.Builder
	for line := range slices.Chunk([]byte(text), width) {
		out.WriteString(string(line) + end)
	}
	return out.String()
}

func inBase64Text(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestReplacement(t *testing.T) {
	for _, c := range []struct {
		name         string
		values       []string
		stream, want string
	}{
		{"literal", []string{token}, "a " + token + " b", "a [redacted:A] b"},
		{"no secrets", nil, token, token},
		{"too short", []string{"1234567", "12345678"}, "1234567 12345678", "1234567 [redacted:B]"},
		{"white space stays", []string{" " + token + "\n"}, token + ", " + token + "\n", "[redacted:A], [redacted:A]\n"},
		{"equal values", []string{token, token}, token, "[redacted:A]"},
		{"adjacent", []string{token, "other-fake"}, token + token + "other-fake", "[redacted:A][redacted:A][redacted:B]"},
		{"overlapping", []string{token, "456789-fake"}, token + "-fake.", "[redacted:A][redacted:B]."},
		{"overlapping itself", []string{"abababab"}, "-ababababababa-", "-[redacted:A]a-"},
		{"inside another", []string{token, "<" + token + ">"}, "<" + token + "> <" + token + " ", "[redacted:B] <[redacted:A] "},
		{"after a false start", []string{token}, "fake-token-" + token, "fake-token-[redacted:A]"},
		{"several lines", []string{pem}, pem, "[redacted:A]\n"},
		{"on a terminal", []string{pem}, strings.ReplaceAll(pem, "\n", "\r\n"), "[redacted:A]\r\n"},
		{"one line", []string{pem}, "> -----BEGIN FAKE KEY-----\n> fakeLineTwo1111\n", "> -----BEGIN FAKE KEY-----\n> [redacted:A]\n"},
		{"base64", []string{token + "x"}, inBase64Text(token+"x") + "\n", "[redacted:A]\n"},
		{"base64 of a file", []string{pem}, wrapped(inBase64Text(pem), 76, "\n"), "[redacted:A]\n"},
		{"basic auth", []string{token}, inBase64Text("us:" + token), "dXM6[redacted:A]"},
		{"short lines are not joined", []string{token}, "fake-token\n-0123456789\n", "fake-token\n-0123456789\n"},
		{"cut early", []string{token}, "a fake-to", "a fake-to"},
		{"cut late", []string{token}, "a fake-tok", "a [redacted:A]"},
		{"cut in a short value", []string{"zq345678"}, "a zq345", "a [redacted:A]"},
		{"cut after a line", []string{pem}, pem[:41], "[redacted:A]\n"},
		{"cut after a wrap", []string{pem}, wrapped(inBase64Text(pem), 76, "\n")[:80], "[redacted:A]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for size := 1; size <= len(c.stream); size++ {
					if got := filtered(setOf(c.values...), c.stream, size); got != c.want {
						t.Fatalf("in writes of %d: got %q, want %q", size, got, c.want)
					}
				}
			})
		})
	}
}

func TestEmpty(t *testing.T) {
	if !New(nil).Empty() || !setOf("1234567").Empty() || setOf("12345678").Empty() {
		t.Error("a set is empty exactly if it has no value of MinLength")
	}
}

func TestHoldingBack(t *testing.T) {
	// Each step is a write, what it shows at once, and what a pause then adds.
	for name, steps := range map[string][][3]string{
		"a prompt":                   {{"Password: ", "Password: ", ""}},
		"a JSON-RPC line":            {{`{"a":"fake-token"}` + "\n", `{"a":"fake-token"}` + "\n", ""}},
		"a line that ends in a head": {{"fake-token\n", "fake-token\n", ""}},
		"a prompt that ends in one":  {{"> fak", "> ", "fak"}, {"ir\n", "ir\n", ""}},
		"a slow secret":              {{"fak", "", "fak"}, {"e-token", "", ""}, {"-0123456789", "[redacted:A]", ""}},
		"a long prefix":              {{"> fake-token-01", "> ", ""}, {"!", "fake-token-01!", ""}},
		"one line of a secret":       {{"first-fake\n", "", "[redacted:B]\n"}, {"second-fake\n", "[redacted:B]\n", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var out screen
				w, want := setOf(token, "first-fake\nsecond-fake").NewWriter(&out), ""
				defer w.Close()
				for _, step := range steps {
					_, _ = io.WriteString(w, step[0])
					if want += step[1]; out.String() != want {
						t.Fatalf("at once: got %q, want %q", out.String(), want)
					}
					want += step[2]
					for _, pause := range []time.Duration{30 * time.Millisecond, time.Hour} {
						if time.Sleep(pause); out.String() != want {
							t.Fatalf("after %v: got %q, want %q", pause, out.String(), want)
						}
					}
				}
			})
		})
	}
}

type broken struct{}

func (broken) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAnErrorDuringAPauseIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := setOf(token).NewWriter(broken{})
		if n, err := io.WriteString(w, "fak"); n != 3 || err != nil {
			t.Fatal(n, err)
		}
		time.Sleep(time.Second)
		if n, err := io.WriteString(w, "x"); n != 0 || !errors.Is(err, io.ErrClosedPipe) || !errors.Is(w.Close(), io.ErrClosedPipe) {
			t.Error(n, err)
		}
	})
}

func TestNothingIsWrittenAfterClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out screen
		w := setOf(token).NewWriter(&out)
		_, _ = io.WriteString(w, "fak")
		closed := errors.Join(w.Close(), w.Close())
		_, err := io.WriteString(w, "more")
		if time.Sleep(time.Second); closed != nil || err == nil || out.String() != "fak" {
			t.Error(closed, err, out.String())
		}
	})
}

func TestWritersShareASet(t *testing.T) {
	set := setOf(token)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got := filtered(set, token+"\n", 99); got != "[redacted:A]\n" {
				t.Error(got)
			}
		})
	}
	group.Wait()
}

func TestBinaryOutputIsUnchanged(t *testing.T) {
	stream := string(noise(1, 1<<20))
	if filtered(setOf(token, pem), stream, 200_000) != stream {
		t.Error("the output changed")
	}
}

func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestALargeSecret(t *testing.T) {
	for name, value := range map[string]string{
		"binary": "<" + string(noise(2, 1<<20-2)) + ">",
		"lines":  wrapped(inBase64Text(string(noise(3, 750<<10))), 64, "\n") + "end",
	} {
		var got string
		stream := value + " and " + value
		used := allocated(func() { got = filtered(setOf(value), stream, 32<<10) })
		if got != "[redacted:A] and [redacted:A]" || used > 256<<20 {
			t.Errorf("%s: got %.50q, and allocated %d MiB", name, got, used>>20)
		}
	}
}

func TestMemoryDoesNotGrowWithTheStream(t *testing.T) {
	block := []byte(token + wrapped(inBase64Text(string(noise(4, 24<<10))), 76, "\n"))
	w := setOf(token).NewWriter(io.Discard)
	defer w.Close()
	for range 100 {
		_, _ = w.Write(block)
	}
	if kept := cap(w.buf) + cap(w.out) + cap(w.scanner.spans) + cap(w.scanner.wraps) + len(w.scanner.labels); kept > 5*len(block) {
		t.Errorf("the Writer keeps %d bytes and entries", kept)
	}
}

// A search that went back over the prefix at each byte would take hours here.
func TestAStreamThatKeepsAlmostMatching(t *testing.T) {
	values := []string{strings.Repeat("a", 100_000) + "b"}
	for i := range 200 {
		values = append(values, fmt.Sprint(strings.Repeat("a", 8+i), "c"))
	}
	stream := strings.Repeat("a", 400_000) + "!"
	if filtered(setOf(values...), stream, 3) != stream {
		t.Error("the output changed")
	}
}
