package redact

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

func TestMarkersInJSON(t *testing.T) {
	for _, c := range [][3]string{
		{`fake"word`, `{"text":"{\"p\":\"fake\\\"word\"}"}`, `{"text":"{\"p\":\"[redacted:A]\"}"}`},
		{`fake"word`, `["fake\\\\\\\"word", "fake\\u0022word"]`, `["[redacted:A]", "[redacted:A]"]`},
		{`\fakeword\`, `["\\fakeword\\"]`, `["[redacted:A]"]`},
		{`fakeword"`, `["fakeword", "fakeword\""]`, `["[redacted:A]", "[redacted:A]"]`},
		{`fakeword\`, `["fakeword\"s"]`, `["[redacted:A]\"s"]`},
		{`n0t-a-key`, `["\n0t-a-key"]`, `["\n[redacted:A]"]`},
		{`12345678`, "{\n \"a\": [\n  12345678,\n  -9123456789.5\n ]\n}", "{\n \"a\": [\n  \"[redacted:A]\",\n  \"-9[redacted:A]9.5\"\n ]\n}"},
		{`12345678`, `{"text":"{\"pin\":12345678,\"s\":\"12345678\"}"}`, `{"text":"{\"pin\":\"[redacted:A]\",\"s\":\"[redacted:A]\"}"}`},
		{`12345678`, "12345678\n[info] pin: 12345678\n", "[redacted:A]\n[info] pin: [redacted:A]\n"},
		{`12345678`, "{}\n{\"a\":[12345678]}\n{}\n12345678", "{}\n{\"a\":[\"[redacted:A]\"]}\n{}\n[redacted:A]"},
		{`{"a":"fake"}`, `{"a":"fake"} [{"a":"fake"}]`, `[redacted:A] [{"[redacted:A]":"[redacted:A]"}]`},
		{`{}[],:{}[]`, `[{}[],:{}[]]`, `[[redacted:A]]`},
	} {
		synctest.Test(t, func(t *testing.T) {
			for size := 1; size <= len(c[1]); size++ {
				if got := filtered(setOf(c[0]), c[1], size); got != c[2] {
					t.Fatalf("%s in writes of %d: got %s, want %s", c[0], size, got, c[2])
				}
			}
		})
	}
}

func drawJSON(t *rapid.T, secret string, depth int) any {
	switch rapid.IntRange(0, 2+min(depth, 1)*3).Draw(t, "kind") {
	case 0:
		around := rapid.StringOfN(rapid.RuneFrom([]rune("n1 \n\"\\\x01é")), 0, 2, -1)
		return around.Draw(t, "before") + secret + around.Draw(t, "after")
	case 1:
		if strings.Trim(secret, "123") == "" {
			return json.Number(rapid.SampledFrom([]string{"", "-", "9", "0."}).Draw(t, "before") + secret + rapid.SampledFrom([]string{"", "9", "e5"}).Draw(t, "after"))
		}
		return true
	case 2:
		return secret[1 : len(secret)-1] // the string's own quotes may complete it
	case 3:
		return []any{drawJSON(t, secret, depth-1), drawJSON(t, secret, depth-1), nil}
	case 4:
		return map[string]any{"a": drawJSON(t, secret, depth-1), secret: 1}
	}
	inner, _ := json.Marshal([]any{drawJSON(t, secret, depth/2)})
	return string(inner)
}

// leaks looks for the secret in every string and number, also in the JSON that a string holds.
func leaks(document, secret string) bool {
	decoder := json.NewDecoder(strings.NewReader(document))
	for decoder.UseNumber(); ; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		number, _ := token.(json.Number)
		if text, _ := token.(string); strings.Contains(text+number.String(), secret) || leaks(text, secret) {
			return true
		}
	}
}

func TestValidJSONStaysValid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			secret := rapid.StringMatching(`[123]{8,12}|["\\nu]{1,2}k[k"\\/<,:\]]{5}k["\\]{0,2}`).Draw(t, "secret")
			tree := []any{drawJSON(t, secret, 3), secret}
			document, _ := json.Marshal(tree)
			if rapid.Bool().Draw(t, "indented") {
				document, _ = json.MarshalIndent(tree, "", " ")
			}
			got := filtered(setOf(secret), string(document), rapid.IntRange(1, 200).Draw(t, "size"))
			if !leaks(string(document), secret) || !json.Valid([]byte(got)) || leaks(got, secret) {
				t.Fatalf("%s in %s gave %s", secret, document, got)
			}

			// Any run of its bytes may be a secret by chance. One of punctuation alone is masked whatever that breaks.
			document = []byte(`{"first": ` + string(document) + "}")
			start := rapid.IntRange(1, len(document)-MinLength).Draw(t, "start")
			run := string(document[start:rapid.IntRange(start+MinLength, min(start+30, len(document))).Draw(t, "end")])
			if got := filtered(setOf(run), string(document), len(document)); strings.ContainsAny(run, "k2") && !strings.Contains(run, "\n") && !json.Valid([]byte(got)) {
				t.Fatalf("%s in %s gave %s", run, document, got)
			}
		})
	})
}

func TestRandomKeysAreNoWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length, most := range map[int]int{8: 200, 10: 60, 12: 20, 14: 0, 32: 0} { // of 10,000 in lower case
		words := 0
		for range 10_000 {
			key := make([]byte, length)
			for i := range key {
				key[i] = 'a' + byte(random.IntN(26))
			}
			if IsWord(string(key)) {
				words++
			}
		}
		if words > most {
			t.Errorf("%d keys of %d letters pass for words", words, length)
		}
	}
	for _, key := range []string{"passWord", "password1", "pass-word", "pass word", "12345678", "pässword"} {
		if IsWord(key) {
			t.Errorf("%s passes for a word", key)
		}
	}
}
