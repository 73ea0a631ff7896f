package adopt

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// What a server leaves behind may be the only copy of a key or of its data, so it is named and never removed.

// noteLeftovers names the profiles and keys of servers that have gone from the configuration.
func noteLeftovers(d *document, adoptees []*adoptee, s *store, p *profiles, l *ledger, whole *summary) {
	used := d.profilesInUse(p.path)
	for _, a := range adoptees {
		used[a.profileName] = true
	}
	for _, name := range slices.Sorted(maps.Keys(l.Added)) {
		var left []string
		if p.find(name) != nil {
			left = append(left, "its profile in "+p.path)
		}
		if folder := s.keys(name); holdsFiles(folder) {
			left = append(left, "its keys in "+folder)
		}
		if used[name] {
			continue
		}
		if folders := slices.DeleteFunc(s.foldersOf(name, p.find(name)), isEmpty); len(folders) > 0 {
			left = append(left, "its logins and data in "+strings.Join(folders, " and "))
		}
		if left != nil {
			whole.note("the server %s has gone from the configuration; unless you want it back, delete %s", name, strings.Join(left, ", and "))
		}
	}
}

// leftInCaches names the caches that no server of the configuration uses now.
func leftInCaches(s *store) []string {
	config, _ := readFile(s.config)
	entries, _ := os.ReadDir(s.cache(""))
	var left []string
	for _, e := range entries {
		if folder := s.cache(e.Name()); !bytes.Contains(config, []byte(s.id+"/"+e.Name()+`"`)) && holdsFiles(folder) {
			left = append(left, folder)
		}
	}
	if left == nil {
		return nil
	}
	return []string{"The servers no longer look in " + cli.Printable(strings.Join(left, ", ")) + ". Data that one has saved beside its package is still there, so copy it out before you delete that."}
}

// privateFolders lists the private homes and working directories that the stored manifest names.
func privateFolders(s *store) (folders []string) {
	p, err := readProfiles(s.manifest())
	if err != nil {
		return nil // a broken manifest must not keep an undo from happening
	}
	for _, name := range slices.Sorted(maps.Keys(p.top.peek("profiles"))) {
		folders = append(folders, s.foldersOf(name, p.find(name))...)
	}
	return folders
}

// leftInHomes names those of the folders that the manifest no longer does.
func leftInHomes(s *store, before []string) []string {
	left := slices.DeleteFunc(without(before, privateFolders(s)), isEmpty)
	if len(left) == 0 {
		return nil
	}
	return []string{"What the servers have saved in their private homes and working directories, logins included, stays in " + cli.Printable(strings.Join(left, ", ")) + ". Copy out what you need before you delete that."}
}

func isEmpty(folder string) bool { return !holdsFiles(folder) }

func holdsFiles(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || holdsFiles(filepath.Join(folder, e.Name())) })
}
