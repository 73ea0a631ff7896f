package adopt

import "slices"

// grantPaths gives a server the paths that its entry calls for now, and takes away those that an
// earlier run gave it for something that has gone. What its user has added stays, and is listed.
func grantPaths(a *adoptee, p *places) opened {
	keys := []string{"writable", "read_only"}
	before, own := map[string][]string{}, map[string][]string{}
	for _, key := range keys {
		before[key] = a.keys.list(key)
		own[key] = without(before[key], a.added.Paths[key])
		a.keys.setList(key, own[key])
	}
	ownFlags := without(a.flagValues("--writable"), a.added.Flags)
	named := a.added.Named
	found := keepFolders(a, p)
	if a.private {
		showOwnFiles(a, p, found.commandCode)
	}

	var dropped []string
	a.added.Paths = map[string][]string{}
	for _, key := range keys {
		now := a.keys.list(key)
		gone := without(before[key], now)
		a.keys.setList(key, slices.Concat(without(before[key], gone), without(now, before[key]))) // in the old order
		if added := without(now, own[key]); len(added) > 0 {
			a.added.Paths[key] = added
		}
		dropped = append(dropped, gone...)
	}
	for _, path := range without(a.added.Flags, found.flags) {
		if a.removeFlag("--writable", path) {
			dropped = append(dropped, path)
		}
	}
	a.added.Flags = without(found.flags, ownFlags)
	a.writes = slices.Concat(a.writes, without(slices.Concat(own["writable"], a.flagValues("--writable")), found.granted))
	a.say(mayWrite, a.writes)
	for i, path := range dropped {
		if name := named[path]; name != "" {
			dropped[i] = "what " + name + " named"
		}
	}
	a.say("loses", slices.Compact(dropped))
	return found
}

func without(list, others []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(word string) bool { return slices.Contains(others, word) })
}
