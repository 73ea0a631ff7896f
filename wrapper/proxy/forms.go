package proxy

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// shortest is the length of the shortest value. The launcher refuses a shorter one.
const shortest = 8

// A form is one way in which an answer can spell a value.
type form struct {
	text    []byte
	standIn []byte // as long as text, so that lengths and offsets in the answer stay true
	telling int    // a start of this length gives too much away to be passed on
}

// forms finds and replaces values. It does not change once it is made.
type forms struct {
	list     []form // the shortest first
	alphabet [256]bool

	// Wherever a form lies, one of its first stride groups of four bytes starts at a multiple of
	// stride. So a search looks only there, in this set of their hashes.
	stride int
	grams  [1 << 10]uint64
}

// spellings lists the same encodings for any text, so that a value's line up with its stand-in's.
func spellings(text string) []string {
	inJSON, _ := json.Marshal(text)
	inPlainJSON := strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(text)
	inQuery, inHex := url.QueryEscape(text), hex.EncodeToString([]byte(text))
	all := []string{
		text, strings.ToLower(text), strings.ToUpper(text), inQuery, url.PathEscape(text), html.EscapeString(text),
		string(inJSON[1 : len(inJSON)-1]), inPlainJSON, inHex,
		strings.ReplaceAll(inPlainJSON, "/", `\/`), strings.ReplaceAll(inQuery, "+", "%20"), strings.ToUpper(inHex),
	}
	// In base64 a value can start at three places of a group, and its last character depends on what follows.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, shift), text...))
			first, decided := (shift*8+5)/6, (shift+len(text))*8/6
			all = append(all, encoded[first:], encoded[first:decided])
		}
	}
	return all
}

func newForms(secrets []secret) *forms {
	f := &forms{}
	for _, s := range secrets {
		value := string(s.Value)
		f.add(value, s.StandIn)
		if colon := strings.IndexByte(value, ':'); colon >= 0 && len(s.StandIn) == len(value) { // a login, whose password can come back alone
			f.add(value[colon+1:], s.StandIn[colon+1:])
		}
	}
	if len(f.list) == 0 {
		return f
	}
	slices.SortStableFunc(f.list, func(a, b form) int { return len(a.text) - len(b.text) })
	f.stride = min(len(f.list[0].text)-3, 32)
	for _, form := range f.list {
		for i := range f.stride {
			word, bit := f.gram(form.text[i:])
			*word |= bit
		}
		for _, c := range form.text {
			f.alphabet[c] = true
		}
	}
	for c := range f.alphabet {
		f.alphabet[c] = f.alphabet[c] || ascii.IsAlphanumeric(rune(c)) || strings.ContainsRune("+/-_", rune(c))
	}
	return f
}

func (f *forms) add(value, standIn string) {
	if len(value) < shortest {
		return
	}
	standIns := spellings(standIn)
	for i, spelling := range spellings(value) {
		text, replacement := []byte(spelling), []byte(standIns[i])
		if len(text) < shortest || slices.ContainsFunc(f.list, func(old form) bool { return bytes.Equal(old.text, text) }) {
			continue
		}
		if len(replacement) != len(text) {
			replacement = bytes.Repeat([]byte("x"), len(text))
		}
		shared := 0
		for shared < len(text) && text[shared] == replacement[shared] {
			shared++
		}
		f.list = append(f.list, form{text, replacement, shared + max(min(shortest*len(text)/len(value), (len(text)-shared)/2), 1)})
	}
}

func (f *forms) gram(text []byte) (word *uint64, bit uint64) {
	hash := binary.LittleEndian.Uint32(text) * 0x9e3779b1 >> 16
	return &f.grams[hash/64], 1 << (hash % 64)
}

func (f *forms) longest() int {
	if len(f.list) == 0 {
		return 0
	}
	return len(f.list[len(f.list)-1].text)
}

// clean returns text itself if no form is in it, and else a copy with each replaced.
func (f *forms) clean(text []byte) []byte {
	type hit struct{ form, at int }
	var hits []hit
	for i := f.stride - 1; f.stride > 0 && i+4 <= len(text); i += f.stride {
		if word, bit := f.gram(text[i:]); *word&bit == 0 {
			continue
		}
		for n, form := range f.list {
			for at, end := i+1-f.stride, min(i+len(form.text), len(text)); ; at++ {
				next := bytes.Index(text[at:end], form.text)
				if next < 0 {
					break
				}
				at += next
				hits = append(hits, hit{n, at})
			}
		}
	}
	if hits == nil {
		return text
	}
	// Where one lies inside another, the longer comes last and wins.
	slices.SortStableFunc(hits, func(a, b hit) int { return a.form - b.form })
	cleaned := bytes.Clone(text)
	for _, h := range hits {
		copy(cleaned[h.at:], f.list[h.form].standIn)
	}
	return cleaned
}

// cleanHeader also drops a header whose name holds a value.
func (f *forms) cleanHeader(h http.Header) {
	for name, values := range h {
		if lower := []byte(strings.ToLower(name)); !bytes.Equal(f.clean(lower), lower) {
			delete(h, name)
		} else if name == "Trailer" { // it has names, whose case net/http has changed
			h[name] = []string{string(f.clean([]byte(strings.ToLower(strings.Join(values, ",")))))}
			continue
		}
		for i, value := range values {
			values[i] = string(f.clean([]byte(value)))
		}
	}
}

// openTail returns how much of the end of text could be the start of a form, going by the alphabet
// alone. If the value decided that, a child could guess it byte by byte from where its reads end.
func (f *forms) openTail(text []byte) (n int) {
	for n < min(len(text), f.longest()-1) && f.alphabet[text[len(text)-1-n]] {
		n++
	}
	return n
}

// tellingTail returns how much of the end of text is a start of a form that is too long to be a guess.
func (f *forms) tellingTail(text []byte) (longest int) {
	for _, form := range f.list {
		for n := min(len(text), len(form.text)-1); n >= form.telling && n > longest; n-- {
			if bytes.HasSuffix(text, form.text[:n]) {
				longest = n
			}
		}
	}
	return longest
}
