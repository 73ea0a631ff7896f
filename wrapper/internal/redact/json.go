package redact

import (
	"bytes"
	"slices"
	"strings"
)

const inNumber = "0123456789+-.eE"

// isBare knows the bytes of numbers, true, false and null.
func isBare(c byte) bool { return c-'0' <= 9 || strings.IndexByte("+-.Etruefalsn", c) >= 0 }

func bareRun(p []byte) (n int) {
	for n < len(p) && isBare(p[n]) {
		n++
	}
	return n
}

// syntax is a place in JSON. It knows the tokens and not the grammar, and starts again after a line that is something else.
type syntax struct {
	foreign, inString bool
	escape            int // This is -1 after a backslash, and else how many digits of a \u are to come.
	depth             int
	bare              int // This much of a number or a literal has been read.
}

func (s syntax) atTop() bool         { return s.depth == 0 && !s.inString }
func (s syntax) betweenValues() bool { return s.depth > 0 && !s.inString }

// step reports whether JSON can go on with c.
func (s *syntax) step(c byte) (ok bool) {
	bare := 0
	switch ok = !s.foreign; {
	case !ok:
	case s.escape < 0 && c == 'u':
		s.escape = 4
	case s.escape < 0:
		s.escape, ok = 0, strings.IndexByte(`"\/bfnrt`, c) >= 0
	case s.escape > 0:
		s.escape, ok = s.escape-1, strings.IndexByte(lowerHex+upperHex, c) >= 0
	case c == '"':
		s.inString = !s.inString
	case s.inString && c == '\\':
		s.escape = -1
	case s.inString:
		ok = c >= ' '
	case c == ' ' || c == '\n' || c == '\r' || c == '\t':
	case c == '{' || c == '[':
		s.depth++
	case s.depth == 0:
		ok = false
	case c == '}' || c == ']':
		s.depth--
	case c != ',' && c != ':':
		bare, ok = s.bare+1, isBare(c)
	}
	if s.bare = bare; !ok {
		*s = syntax{foreign: c != '\n'}
	}
	return ok
}

// A follower places markers so that JSON stays valid. It follows the stream, and the JSON that a string of it may hold.
type follower struct {
	outer, inner syntax
	closing      string // This quote is due at the end of a number that has a marker in it.
}

func (f *follower) step(c byte) bool {
	inString, escape := f.outer.inString, f.outer.escape
	ok := f.outer.step(c)
	switch {
	case !inString:
		f.inner = syntax{}
	case f.outer.escape != 0:
	case escape > 0:
		f.inner.step('?')
	case escape < 0 && strings.IndexByte("nrt", c) >= 0:
		f.inner.step('\n')
	default:
		f.inner.step(c)
	}
	return ok
}

// read skips what cannot change the place, which is nearly all of most output.
func (f *follower) read(p []byte) {
	// In a log with an object on each line, only the last line counts.
	if i := bytes.LastIndexByte(p[:max(len(p)-1, 0)], '\n'); i > 0 && p[i-1] == '}' && p[i+1] == '{' {
		p, f.outer = p[i+1:], syntax{}
	}
	for i := 0; i < len(p); i++ {
		if f.outer.foreign {
			n := bytes.IndexByte(p[i:], '\n')
			if n < 0 {
				return
			}
			i, f.outer = i+n, syntax{}
			continue
		}
		if f.inner.foreign && f.outer.inString && f.outer.escape == 0 {
			for i < len(p)-1 && p[i] >= ' ' && p[i] != '"' && p[i] != '\\' {
				i++
			}
		}
		f.step(p[i])
	}
}

// pass appends text that is to be shown.
func (f *follower) pass(out, text []byte) []byte {
	f.read(text)
	if f.closing != "" {
		if n := bareRun(text); n < len(text) {
			out, text, f.closing = append(append(out, text[:n]...), f.closing...), text[n:], ""
		}
	}
	return append(out, text...)
}

// mask appends a marker in the place of a secret. Inside JSON it leaves the punctuation and the
// escapes that the secret only shares with the text around it, and makes a string of a number.
func (f *follower) mask(out, secret []byte, marker string) []byte {
	start, marked := len(out), marker == ""
	if !f.isInside(secret) {
		f.read(secret)
		return append(out, marker...)
	}
	for n := 0; len(secret) > 0; secret = secret[n:] {
		if n = f.content(secret); n == 0 {
			out, n = f.pass(out, secret[:1]), 1
			continue
		}
		switch {
		case f.closing != "":
		case !f.outer.inString:
			out, f.closing = slices.Insert(out, max(len(out)-f.outer.bare, 0), '"'), `"`
		case f.inner.betweenValues() && bareRun(secret) == n:
			out, f.closing = slices.Insert(out, max(len(out)-f.inner.bare, 0), '\\', '"'), `\"`
		}
		f.read(secret[:n])
		out, marked = append(out, marker...), true
	}
	if !marked { // it is nothing but punctuation
		return append(out[:start], marker...)
	}
	return out
}

// isInside reports whether the stream is JSON up to the end of the secret, and has more to it than that.
func (f *follower) isInside(secret []byte) bool {
	s := f.outer
	for _, c := range secret {
		if !s.step(c) {
			return false
		}
	}
	return !f.outer.atTop() || !s.atTop()
}

// content returns how much of the start of p is a number, a literal or whole characters of a string.
func (f *follower) content(p []byte) (n int) {
	s := f.outer
	if !s.inString {
		return bareRun(p)
	}
	for i := 0; i < len(p) && f.outer.escape == 0 && s.step(p[i]) && s.inString; i++ {
		if s.escape == 0 {
			n = i + 1
		}
	}
	return n
}
