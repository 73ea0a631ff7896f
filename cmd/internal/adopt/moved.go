package adopt

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

// A store is named after its configuration's path. After a move, only the entries still lead to it.

// followMove returns the store that the configuration had at an earlier path, or else s.
// A copy keeps its own, since the original still needs the keys.
func followMove(s *store) *store {
	for _, other := range othersInUse(s) {
		l, err := readLedger(other.dir())
		if err != nil || l.Config == "" || isUsedBy(s, s.config) {
			continue
		}
		if resolve(l.Config) == s.config || !isUsedBy(other, l.Config) {
			return other
		}
	}
	return s
}

// othersInUse lists the stores of other paths under whose profiles the configuration's servers start.
func othersInUse(s *store) (others []*store) {
	entries, _ := os.ReadDir(filepath.Dir(s.dir())) // without the folder there are none
	for _, e := range entries {
		if other := *s; e.Name() != s.id {
			other.id = e.Name()
			others = append(others, &other)
		}
	}
	if others == nil {
		return nil
	}
	text, _ := readFile(s.config) // whoever needs its servers reports why it cannot be read
	return slices.DeleteFunc(others, func(other *store) bool { return !isUsedIn(other, text) })
}

// isUsedBy takes a file that cannot be read or understood for a user, so that no key is taken from it.
func isUsedBy(s *store, config string) bool {
	text, err := readFile(config)
	return err != nil || isUsedIn(s, text)
}

func isUsedIn(s *store, text []byte) bool {
	if !bytes.Contains(text, []byte(s.id)) {
		return false
	}
	d, err := parse(text)
	return err != nil || len(d.profilesInUse(s.manifest())) > 0
}
