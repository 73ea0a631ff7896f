package adopt

import (
	"bytes"
	"slices"

	"github.com/tailscale/hujson"
)

// These edits keep every comment, and space what they add as its neighbours are spaced. In hujson a
// last value has a trailing comma if its AfterExtra is not nil.

func nameOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

func indexOf(o *hujson.Object, name string) int {
	return slices.IndexFunc(o.Members, func(m hujson.ObjectMember) bool { return nameOf(m) == name })
}

// member returns nil for a name that is missing.
func member(o *hujson.Object, name string) *hujson.Value {
	if i := indexOf(o, name); i >= 0 {
		return &o.Members[i].Value
	}
	return nil
}

// spacing is the space before a value, without the comments and empty lines above it.
func spacing(extra hujson.Extra) hujson.Extra {
	space := extra[len(bytes.TrimRight(extra, " \t\r\n")):]
	if i := bytes.LastIndexByte(space, '\n'); i >= 0 {
		space = space[len(bytes.TrimSuffix(space[:i], []byte("\r"))):]
	}
	return bytes.Clone(space)
}

// between is the spacing for a new neighbour of a value that has this before it.
func between(extra hujson.Extra) hujson.Extra {
	if space := spacing(extra); len(space) > 0 {
		return space
	}
	return hujson.Extra(" ")
}

// insertWords puts strings in front of element i, whose comments stay with it.
func insertWords(a *hujson.Array, i int, words ...string) {
	var first hujson.Extra
	if i < len(a.Elements) {
		first = spacing(a.Elements[i].BeforeExtra)
	}
	added := make([]hujson.Value, len(words))
	for n, word := range words {
		added[n] = hujson.Value{BeforeExtra: between(first), Value: hujson.String(word)}
	}
	if added[0].BeforeExtra = first; i < len(a.Elements) && len(a.Elements[i].BeforeExtra) == 0 {
		a.Elements[i].BeforeExtra = between(first)
	}
	a.Elements = slices.Insert(a.Elements, i, added...)
}

// removeWords takes away n elements, from element i on.
func removeWords(a *hujson.Array, i, n int) {
	var comments hujson.Extra
	for _, v := range a.Elements[i : i+n] {
		comments = slices.Concat(comments, commentsOf(v))
	}
	first := spacing(a.Elements[i].BeforeExtra)
	if a.Elements = slices.Delete(a.Elements, i, i+n); i < len(a.Elements) {
		inherit(&a.Elements[i].BeforeExtra, comments, first)
	} else {
		inherit(&a.AfterExtra, comments, a.AfterExtra)
	}
}

// addMember puts a member after the one at index i, or first if i is -1.
func addMember(o *hujson.Object, i int, name string, value hujson.ValueTrimmed) {
	added := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
	switch last := len(o.Members) - 1; {
	case last < 0:
	case i < 0:
		next := &o.Members[0].Name.BeforeExtra
		if added.Name.BeforeExtra = spacing(*next); len(*next) == 0 {
			*next = between(nil)
		}
	default:
		following := &o.AfterExtra
		if i < last {
			following = &o.Members[i+1].Name.BeforeExtra
		} else if o.Members[i].Value.AfterExtra != nil {
			added.Value.AfterExtra = hujson.Extra{}
		}
		added.Name.BeforeExtra = between(o.Members[i].Name.BeforeExtra)
		// A comment at the end of the line stays on its line.
		if rest, _, found := bytes.Cut(*following, []byte("\n")); found && !bytes.Contains(rest, []byte("/*")) && bytes.ContainsRune(added.Name.BeforeExtra, '\n') {
			rest = bytes.TrimSuffix(rest, []byte("\r"))
			added.Name.BeforeExtra, *following = slices.Concat(rest, added.Name.BeforeExtra), (*following)[len(rest):]
		}
	}
	o.Members = slices.Insert(o.Members, i+1, added)
}

func removeMember(o *hujson.Object, name string) {
	i := indexOf(o, name)
	gone := o.Members[i]
	comments := slices.Concat(commentsOf(gone.Name), commentsOf(gone.Value))
	o.Members = slices.Delete(o.Members, i, i+1)
	switch {
	case i < len(o.Members) && i == 0:
		inherit(&o.Members[i].Name.BeforeExtra, comments, spacing(gone.Name.BeforeExtra))
	case i < len(o.Members):
		inherit(&o.Members[i].Name.BeforeExtra, comments, o.Members[i].Name.BeforeExtra)
	case i == 0:
		inherit(&o.AfterExtra, comments, nil)
	default:
		last := &o.Members[i-1].Value
		if gone.Value.AfterExtra == nil {
			comments, last.AfterExtra = slices.Concat(commentsOf(hujson.Value{AfterExtra: last.AfterExtra}), comments), nil
		} else if last.AfterExtra == nil {
			last.AfterExtra = hujson.Extra{}
		}
		inherit(&o.AfterExtra, comments, o.AfterExtra)
	}
}

// commentsOf returns the space around a value, as far as it holds comments.
func commentsOf(v hujson.Value) (comments hujson.Extra) {
	for _, extra := range []hujson.Extra{v.BeforeExtra, v.AfterExtra} {
		if len(bytes.TrimSpace(extra)) > 0 {
			comments = append(comments, extra...)
		}
	}
	return comments
}

// inherit gives the comments of something that was removed to what follows it. Where neither has any, that gets the plain spacing.
func inherit(next *hujson.Extra, comments, plain hujson.Extra) {
	switch {
	case len(comments) == 0 && len(bytes.TrimSpace(*next)) == 0:
		*next = plain
	case bytes.HasPrefix(*next, []byte("\n")) || bytes.HasPrefix(*next, []byte("\r\n")):
		*next = slices.Concat(bytes.TrimRight(comments, " \t\r\n"), *next)
	default:
		*next = slices.Concat(comments, *next)
	}
}
