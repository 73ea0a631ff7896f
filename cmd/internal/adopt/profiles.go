package adopt

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

const manifestHeader = `# hermex-mcp adopt wrote this, with a profile for each server of one client's configuration.
# You may edit it. A later adopt keeps your keys and values, but not your comments.

`

// A table is a TOML table, as the decoder gives it.
type table map[string]any

// profiles is the manifest as plain data, so that what its user has added survives a later run.
type profiles struct {
	path     string
	stored   []byte // nil if there is none yet
	original table
	top      table
}

func readProfiles(path string) (*profiles, error) {
	p := &profiles{path: path, original: table{}, top: table{}}
	var err error
	if p.stored, err = readFile(path); err != nil {
		return nil, err
	}
	if _, err := manifest.Parse(path, p.stored); err != nil {
		return nil, err
	}
	for _, into := range []*table{&p.original, &p.top} {
		if toml.Unmarshal(p.stored, into) != nil { // its error could quote a value
			return nil, cli.Errorf("save it as UTF-8", "cannot update the manifest %s", path)
		}
	}
	return p, nil
}

func (p *profiles) find(name string) table { return p.top.peek("profiles").peek(name) }

// add makes an empty profile, under the server's name if that is free.
func (p *profiles) add(server string) string {
	base := plainName(server)
	if slices.Contains(manifest.BuiltIn(), base) || base == "default" {
		base += "-server"
	}
	taken := slices.Collect(maps.Keys(p.top.sub("profiles")))
	name := base
	// Each has a folder of that name, and some file systems ignore case.
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, name) }); n++ {
		name = fmt.Sprint(base, "-", n)
	}
	p.top.sub("profiles").sub(name)
	return name
}

// bytes is the stored text for as long as that means the same.
func (p *profiles) bytes() ([]byte, error) {
	if reflect.DeepEqual(p.top, p.original) {
		return p.stored, nil
	}
	text := bytes.NewBufferString(manifestHeader)
	encoder := toml.NewEncoder(text)
	encoder.Indent = ""
	err := encoder.Encode(p.top)
	return text.Bytes(), err
}

// hasComments reports whether the user may have written some.
func (p *profiles) hasComments() bool {
	return bytes.ContainsRune(bytes.TrimPrefix(p.stored, []byte(manifestHeader)), '#')
}

// peek returns nil for a table that is missing.
func (t table) peek(key string) table {
	inner, _ := t[key].(map[string]any)
	return inner
}

func (t table) sub(key string) table {
	if t.peek(key) == nil {
		t[key] = map[string]any{}
	}
	return t.peek(key)
}

func (t table) has(key, word string) bool {
	list, _ := t[key].([]any)
	return slices.Contains(list, any(word))
}

// isSealed also holds for private, which builds on sealed.
func (t table) isSealed() bool { return t.has("use", "sealed") || t.has("use", "private") }

func (t table) list(key string) (words []string) {
	list, _ := t[key].([]any)
	for _, item := range list {
		if word, ok := item.(string); ok {
			words = append(words, word)
		}
	}
	return words
}

// setList leaves a list that is empty already as it was written.
func (t table) setList(key string, words []string) {
	if !slices.Equal(t.list(key), words) {
		delete(t, key)
		t.extend(key, words...)
	}
}

// extend adds to a list what it lacks.
func (t table) extend(key string, words ...string) {
	list, _ := t[key].([]any)
	listed := map[string]bool{}
	for _, word := range t.list(key) {
		listed[word] = true
	}
	for _, word := range words {
		if !listed[word] {
			list, listed[word] = append(list, word), true
			t[key] = list
		}
	}
}
