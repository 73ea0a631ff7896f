package adopt

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// Undo takes the last write back, byte for byte, or refuses. With keepEdits it instead takes hermex
// out of the configuration as that is now. It returns what to tell the user.
func Undo(config string, keepEdits bool) (said []string, err error) {
	s, err := openStore(config)
	if err != nil {
		return nil, err
	}
	if len(records(s.journal())) == 0 && (!keepEdits || !exists(s.manifest())) {
		if others := othersInUse(s); len(others) > 0 {
			return nil, cli.Errorf("if this is a copy, undo the original and copy that; or take hermex out of the entries, and put the keys back into env",
				"%s was adopted under another path, and its keys are in %s", cli.Printable(s.named), cli.Printable(others[0].keys("")))
		}
		return nil, cli.Errorf("name a file that was adopted, as the same user", "there is nothing to undo for %s", cli.Printable(s.named))
	}
	unlock, err := lock(s.dir())
	if err != nil {
		return nil, err
	}
	defer unlock()
	undo := revert
	if keepEdits {
		undo = release
	}
	private := privateFolders(s)
	changes, said, err := undo(s)
	if err != nil {
		return nil, err
	}
	if err := apply(changes); err != nil {
		return nil, err
	}
	for _, other := range othersInUse(s) {
		said = append(said, "Some servers were adopted under another path, and are still behind hermex. Their keys are in "+cli.Printable(other.keys(""))+".")
	}
	return slices.Concat(said, leftInCaches(s), leftInHomes(s, private)), nil
}

// revert reverses the last record. The configuration gets its keys back before their files go.
func revert(s *store) (changes []change, said []string, err error) {
	all := records(s.journal())
	last := all[len(all)-1]
	text, err := readFile(last)
	var recorded []change
	if err != nil || json.Unmarshal(text, &recorded) != nil {
		return nil, nil, cli.Errorf("add --keep-edits, which does without it", "cannot read the record %s", last)
	}
	said = []string{"Restored " + cli.Printable(s.named) + ", byte for byte."}
	for _, c := range slices.Backward(recorded) {
		if !strings.Contains(c.Path, s.id) {
			c.Path = s.config // which may have moved since
		}
		now, err := readFile(c.Path)
		switch {
		case err != nil:
			return nil, nil, err
		case bytes.Equal(now, c.After) || bytes.Equal(now, c.Before) || now == nil:
		case c.Path == s.manifest():
			if changes, err = keepManifest(changes, s.manifest(), now); err != nil {
				return nil, nil, err
			}
			said = append(said, "You had edited the manifest, so a copy stays as "+s.manifest()+".old.")
		default:
			return nil, nil, cli.Errorf("add --keep-edits, to take hermex out of the file as it is now and put the current keys back",
				"cannot restore %s byte for byte, because %s has changed since it was adopted, and that change would be lost", cli.Printable(s.named), cli.Printable(c.Path))
		}
		changes = append(changes, change{Path: c.Path, Before: now, After: c.Before})
	}
	if len(all) > 1 {
		said = append(said, "That took back the last --write. An earlier one is still in force.")
	}
	return append(changes, change{Path: last, Before: text}), said, nil
}

func keepManifest(changes []change, manifest string, text []byte) ([]change, error) {
	older, err := readFile(manifest + ".old")
	return append(changes, change{Path: manifest + ".old", Before: older, After: text}), err
}

// release takes hermex out of each adopted server, and writes that server's keys back into its env.
func release(s *store) (changes []change, said []string, err error) {
	d, err := s.readConfig()
	if err != nil {
		return nil, nil, err
	}
	profiles, err := readProfiles(s.manifest())
	if err != nil {
		return nil, nil, err
	}
	ledger, err := readLedger(s.dir())
	if err != nil {
		return nil, nil, err
	}
	keys := map[string][]byte{}
	for _, e := range d.entries {
		if server, err := readServer(e, s.manifest()); server != nil && server.prefix != nil {
			added := ledger.of(server.profile())
			if err == nil {
				err = releaseServer(s, server, profiles.find(server.profile()), keys)
			}
			if err != nil {
				return nil, nil, cli.Because(err, "nothing was changed, because of the server %s", e)
			}
			for _, name := range added.Members {
				server.removeIfEmpty(name)
			}
			said = append(said, "Took hermex out of "+e.String()+".")
		}
	}
	after := d.bytes()
	if bytes.Contains(after, []byte(s.id)) {
		return nil, nil, cli.Errorf("take it out of that entry yourself", "nothing was changed, because an entry uses the manifest in a way that adopt did not write")
	}
	changes = []change{{Path: s.config, Before: d.text, After: after}, {Path: s.ledger(), Before: ledger.stored}}
	for path, content := range keys {
		changes = append(changes, change{Path: path, Before: content})
	}
	for _, path := range records(s.journal()) {
		text, err := readFile(path)
		if err != nil {
			return nil, nil, err
		}
		changes = append(changes, change{Path: path, Before: text})
	}
	changes, err = keepManifest(changes, s.manifest(), profiles.stored)
	said = append(said, "A copy of the manifest, and the keys of any server that you have removed, stay in "+s.dir()+".")
	return append(changes, change{Path: s.manifest(), Before: profiles.stored}), said, err
}

// releaseServer adds the key files that it has emptied to keys.
func releaseServer(s *store, server *server, profile table, keys map[string][]byte) error {
	if profile == nil {
		return cli.Errorf("restore the manifest, or take hermex out of that entry", "its profile is not in %s", s.manifest())
	}
	server.unwrap()
	secrets := profile.peek("secrets")
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		path, _ := secrets.peek(name)["file"].(string)
		if !cli.Within(s.dir(), path) || secrets.peek(name)["as"] != nil {
			return cli.Errorf("take it out of the profile, and give it to the server yourself", "its secret %s is not one that adopt has moved", cli.Word(name))
		}
		content, err := readFile(path)
		if err != nil || content == nil {
			return cli.Errorf("restore the file, or take the secret out of the profile", "cannot read the key file %s", path)
		}
		if !server.hasVariable(name) {
			server.setVariable(name, fromKeyFile(content))
			keys[path] = content
		}
	}
	if slices.ContainsFunc(server.env, s.setsCache) {
		removeMember(server.variables(), cacheVariable)
	}
	return nil
}
