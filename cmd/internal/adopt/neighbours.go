package adopt

import (
	"os"
	"path/filepath"
	"slices"
)

// A neighbour is another configuration that this user has adopted.
type neighbour struct {
	*ledger
	profiles *profiles
}

func findNeighbours(own string, whole *summary) (list []neighbour) {
	parent := filepath.Dir(own)
	entries, _ := os.ReadDir(parent) // without the folder there are none
	for _, e := range entries {
		folder := filepath.Join(parent, e.Name())
		if !e.IsDir() || folder == own {
			continue
		}
		var n neighbour
		var err error
		if n.ledger, err = readLedger(folder); err == nil {
			n.profiles, err = readProfiles(filepath.Join(folder, manifestName))
		}
		if err != nil {
			whole.note("the files in %s cannot be understood, so the servers of that configuration and of this one may read one another's; adopt that one again to see why", folder)
		} else if n.stored != nil {
			list = append(list, n)
		}
	}
	return list
}

// separateFromNeighbours hides the other configurations' files. Their manifests are theirs to
// change, so that each --undo stays exact, and so it can only say which of them are behind.
func separateFromNeighbours(adoptees []*adoptee, private []string, p *places, whole *summary) {
	if len(adoptees) == 0 {
		return
	}
	open := slices.DeleteFunc(slices.Clone(private), func(file string) bool { return !exists(file) || p.hiderOf(file) != "" })
	for _, n := range findNeighbours(p.store.dir(), whole) {
		for _, a := range adoptees {
			if a.sealed {
				a.hide(n.Private)
			}
		}
		if n.canReadAny(open) {
			whole.note("the servers of %s can read this configuration, or an env or key file that it names; once this is written, adopt that one again with --write", n.Config)
		}
	}
}

// canReadAny reports whether a sealed server has no rule for one of the files, and is not its owner too.
func (n neighbour) canReadAny(files []string) bool {
	config, _ := readFile(n.Config) // if it cannot be read, no server is known
	d, err := parse(config)
	if err != nil {
		return false
	}
	for name := range d.profilesInUse(n.profiles.path) {
		keys := n.profiles.find(name)
		if keys.isSealed() && len(without(files, slices.Concat(keys.list("hide"), keys.list("read_only"), keys.list("writable"), n.Private))) > 0 {
			return true
		}
	}
	return false
}
