package adopt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

const byteOrderMark = "\uFEFF"

// A document is a client's configuration, with all its comments and spacing. Only its servers become
// trees, which take forty times the room of their text, since Claude Code keeps its history in the same file.
type document struct {
	text    []byte
	plain   []byte // the text as plain JSON, with spaces for all else
	entries []entry
}

// A span is where a member's value lies in the text.
type span struct {
	name       string
	start, end int
}

// An entry is a member of a table of servers.
type entry struct {
	span
	project string // for a server that Claude Code keeps under one project
	value   *hujson.Value
}

func (e entry) String() string {
	if e.project != "" {
		return cli.Printable(e.name + " (in " + e.project + ")")
	}
	return cli.Printable(e.name)
}

func parse(data []byte) (*document, error) {
	text := bytes.TrimPrefix(data, []byte(byteOrderMark))
	d := &document{text: data, plain: data}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, cli.Errorf(whichFile, "it is empty")
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, cli.Errorf("save it as UTF-8", "it is not UTF-8 text")
	case tooDeep(text):
		return nil, cli.Errorf(whichFile, "it is nested too deeply")
	}
	if !json.Valid(data) {
		// hujson wants a line break after a last comment, and the clients do not.
		plain, err := hujson.Standardize(slices.Concat(text, []byte("\n")))
		if err != nil {
			var line, column int
			_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // the rest can quote a value
			return nil, cli.Errorf("mend it there; comments and trailing commas are fine, TOML and YAML are not", "it is not JSON, from line %d, column %d on", line, column)
		}
		d.plain = slices.Concat(bytes.Repeat([]byte(" "), len(data)-len(text)), plain[:len(text)])
	}
	return d, d.findServers()
}

const whichFile = "name a client's configuration, such as claude_desktop_config.json, ~/.claude.json, .mcp.json or mcp.json"

// tooDeep guards the parser's recursion. Brackets in strings count too, which no real file comes near to noticing.
func tooDeep(text []byte) bool {
	depth := 0
	for _, b := range text {
		switch b {
		case '[', '{':
			if depth++; depth > 10000 {
				return true
			}
		case ']', '}':
			depth = max(depth-1, 0)
		}
	}
	return false
}

func (d *document) bytes() []byte {
	var parts [][]byte
	done := 0
	for _, e := range slices.SortedFunc(slices.Values(d.entries), func(a, b entry) int { return a.start - b.start }) {
		parts, done = append(parts, d.text[done:e.start], e.value.Pack()), e.end
	}
	return slices.Concat(append(parts, d.text[done:])...)
}

// A length is all that is kept of a value that is passed over.
type length int

func (n *length) UnmarshalJSON(text []byte) error { *n = length(len(text)); return nil }

// members returns none for a value that is no object.
func (d *document) members(of span) (members []span) {
	decoder := json.NewDecoder(bytes.NewReader(d.plain[of.start:of.end]))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		var n length
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&n) != nil { // parse has checked the text
			break
		}
		end := of.start + int(decoder.InputOffset())
		members = append(members, span{name.(string), end - int(n), end})
	}
	return members
}

// findServers looks wherever one of the clients keeps its servers.
func (d *document) findServers() error {
	found := false
	var descend func(members []span, project string, path []string) error
	descend = func(members []span, project string, path []string) error {
		seen := map[string]bool{}
		for _, m := range members {
			if len(path) > 0 && path[0] != "*" && path[0] != m.name {
				continue
			}
			if seen[m.name] {
				return repeated(m.name)
			}
			if seen[m.name] = true; len(path) == 0 {
				value, err := hujson.Parse(d.text[m.start:m.end:m.end])
				if err != nil {
					return cli.Errorf(whichFile, "its server %s is not JSON", cli.Word(m.name))
				}
				d.entries = append(d.entries, entry{m, project, &value})
				continue
			}
			switch first := d.plain[m.start]; {
			case path[0] == "*":
				project = m.name
			case len(path) == 1 && first == '{':
				found = true
			case len(path) == 1 && first != 'n':
				return cli.Errorf("write the servers as an object, with one member for each", "its list of servers is not an object")
			}
			if err := descend(d.members(m), project, path[1:]); err != nil {
				return err
			}
		}
		return nil
	}
	top := d.members(span{end: len(d.plain)})
	for _, path := range [][]string{{"mcpServers"}, {"projects", "*", "mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}} {
		if err := descend(top, "", path); err != nil {
			return err
		}
	}
	if !found {
		return cli.Errorf(whichFile, `it has neither "mcpServers" nor "servers"`)
	}
	return nil
}

// profilesInUse counts skipped servers too.
func (d *document) profilesInUse(manifest string) map[string]bool {
	used := map[string]bool{}
	for _, e := range d.entries {
		if s, _ := readServer(e, manifest); s != nil && s.prefix != nil { // one with a fault may still name its profile
			used[s.profile()] = true
		}
	}
	return used
}

func repeated(name string) error {
	return cli.Errorf("keep one of them, since clients differ on which counts", "it has %s twice in one object", cli.Word(name))
}
