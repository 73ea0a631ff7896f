package adopt

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

const byteOrderMark = "\uFEFF"

// A document is a client's configuration, with all its comments and spacing.
type document struct {
	mark    []byte // of byte order, if the file has one
	root    hujson.Value
	entries []entry
}

// An entry is a member of a table of servers.
type entry struct {
	name    string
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
	d := &document{mark: data[:len(data)-len(text)]}
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, cli.Errorf(whichFile, "it is empty")
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, cli.Errorf("save it as UTF-8", "it is not UTF-8 text")
	case tooDeep(text):
		return nil, cli.Errorf(whichFile, "it is nested too deeply")
	}
	var err error
	// hujson wants a line break after a last comment, and the clients do not.
	if d.root, err = hujson.Parse(append(bytes.Clone(text), '\n')); err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column) // the rest can quote a value
		return nil, cli.Errorf("mend it there; comments and trailing commas are fine, TOML and YAML are not", "it is not JSON, from line %d, column %d on", line, column)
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
	return append(bytes.Clone(d.mark), bytes.TrimSuffix(d.root.Pack(), []byte("\n"))...)
}

// findServers looks wherever one of the four clients keeps its servers.
func (d *document) findServers() error {
	found := false
	var descend func(v *hujson.Value, project string, path []string) error
	descend = func(v *hujson.Value, project string, path []string) error {
		table, isTable := v.Value.(*hujson.Object)
		switch {
		case !isTable && len(path) == 0 && v.Value.Kind() != 'n':
			return cli.Errorf("write the servers as an object, with one member for each", "its list of servers is not an object")
		case !isTable:
			return nil
		}
		found = found || len(path) == 0
		seen := map[string]bool{}
		for i := range table.Members {
			name, value := nameOf(table.Members[i]), &table.Members[i].Value
			if len(path) > 0 && path[0] != "*" && path[0] != name {
				continue
			}
			if seen[name] {
				return repeated(name)
			}
			if seen[name] = true; len(path) == 0 {
				d.entries = append(d.entries, entry{name: name, project: project, value: value})
				continue
			}
			if path[0] == "*" {
				project = name
			}
			if err := descend(value, project, path[1:]); err != nil {
				return err
			}
		}
		return nil
	}
	for _, path := range [][]string{{"mcpServers"}, {"projects", "*", "mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}} {
		if err := descend(&d.root, "", path); err != nil {
			return err
		}
	}
	if !found {
		return cli.Errorf(whichFile, `it has neither "mcpServers" nor "servers"`)
	}
	return nil
}

func repeated(name string) error {
	return cli.Errorf("keep one of them, since clients differ on which counts", "it has %s twice in one object", cli.Word(name))
}
