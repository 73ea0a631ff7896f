package adopt

import (
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

const ledgerName = "ledger.json"

// A ledger holds what a manifest cannot say: which parts are adopt's own work, and which files
// the servers of other configurations must not read. It has paths and names, and never a key.
type ledger struct {
	Config  string                `json:"config"`
	Private []string              `json:"private"` // it only grows, since a file that is no longer named still holds its keys
	Added   map[string]*additions `json:"added"`   // by profile

	stored []byte // nil if there is none yet
}

// additions is what adopt gave one server, and may therefore take away again.
type additions struct {
	Paths   map[string][]string `json:"paths,omitempty"`   // by the profile's key
	Flags   []string            `json:"flags,omitempty"`   // the values of --writable in the entry
	Named   map[string]string   `json:"named,omitempty"`   // the variable that a path came from, for a report to name in its place
	Members []string            `json:"members,omitempty"` // those that the entry lacked
}

func readLedger(folder string) (*ledger, error) {
	l, path := new(ledger), filepath.Join(folder, ledgerName)
	var err error
	if l.stored, err = readFile(path); err != nil {
		return nil, err
	}
	if l.stored != nil && json.Unmarshal(l.stored, l) != nil {
		return nil, cli.Errorf("remove it; the paths that the profiles have now then count as your own", "cannot understand %s", cli.Printable(path))
	}
	if l.Added == nil {
		l.Added = map[string]*additions{}
	}
	return l, nil
}

func (l *ledger) of(profile string) *additions {
	if l.Added[profile] == nil {
		l.Added[profile] = new(additions)
	}
	return l.Added[profile]
}

// update makes no ledger for a configuration in which nothing is adopted.
func (l *ledger) update(adoptees []*adoptee, s *store, changes *changeList) error {
	if len(adoptees) == 0 {
		return nil
	}
	l.Config, l.Private = s.named, append(l.Private, s.config)
	for _, a := range adoptees {
		l.Private = slices.Concat(l.Private, a.keyFiles, a.envFiles)
	}
	slices.Sort(l.Private)
	l.Private = slices.Compact(l.Private)
	text, err := json.MarshalIndent(l, "", "  ")
	changes.add(s.ledger(), l.stored, append(text, '\n'))
	return err
}
