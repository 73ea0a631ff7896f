package paths

import (
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// This file is for the key watch.

// A fingerprint differs whenever a file would act differently. A large one is known by its times, of which no child can set the second.
type fingerprint struct {
	mode              uint32
	link              string
	content           [sha256.Size]byte
	modified, changed unix.Timespec
}

const largestHashed = 1 << 20

// Remember notes the watched paths of a site as they are. Its result lists those that differ by then, and has a warning for them, or nil.
func Remember(site Site) (changes func() ([]string, *fault.Error), err error) {
	before, _, err := snapshot(site)
	return func() ([]string, *fault.Error) {
		after, workspace, err := snapshot(site)
		if err != nil {
			return nil, fault.From(err)
		}
		list := listChanges(before, after, workspace)
		return list, describeChanges(slices.Clone(list))
	}, err
}

func snapshot(site Site) (prints map[string]fingerprint, workspace string, err error) {
	site.Rules, site.State = nil, ""
	s := newStateMap(site)
	tops := []string{s.Workspace}
	if r := s.repositoryOf(s.Workspace); r != nil && r.top != s.Workspace && !s.holdsHome(r.top) {
		tops = append(tops, r.top)
	}
	var rules []*rule
	mayHave := lister(tops)
	for _, w := range site.Watched {
		w.State = ReadOnly
		listed := w.BuiltIn && w.Pattern[0] != '/'
		if listed && !mayHave(w.Pattern) {
			continue
		}
		if rules = append(rules, &rule{Rule: w}); listed && len(tops) > 1 {
			w.Pattern = join(tops[1], w.Pattern)
			rules = append(rules, &rule{Rule: w})
		}
	}
	_, err = find(&s, rules, nil)
	prints = map[string]fingerprint{}
	for _, m := range s.matches {
		for _, link := range m.links {
			prints[link] = fingerprintOf(link, false)
		}
		_ = filepath.WalkDir(m.real, func(file string, entry fs.DirEntry, err error) error { // the fingerprint has what cannot be read
			if entry != nil && (!entry.IsDir() || err != nil) {
				prints[file] = fingerprintOf(file, true)
			}
			return nil
		})
	}
	return prints, s.Workspace, err
}

func fingerprintOf(file string, follow bool) (f fingerprint) {
	var info unix.Stat_t
	if f.link, _ = os.Readlink(file); !follow || unix.Stat(file, &info) != nil { // only a link has a text
		return f
	}
	f.mode = info.Mode & (unix.S_IFMT | 0o100)
	if content := readRegular(Real(file), largestHashed); content != nil {
		f.content = sha256.Sum256(content)
	} else {
		f.modified, f.changed = info.Mtim, info.Ctim
	}
	return f
}

func listChanges(before, after map[string]fingerprint, workspace string) (list []string) {
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, file := range slices.Sorted(maps.Keys(all)) {
		old, was := before[file]
		now, is := after[file]
		if was == is && old == now {
			continue
		}
		if Within(file, workspace) && file != workspace {
			file = relative(file, workspace)
		}
		if strings.ContainsFunc(file, func(r rune) bool { return !unicode.IsPrint(r) }) {
			file = strconv.Quote(file)
		}
		list = append(list, file+map[[2]bool]string{{false, true}: " (new)", {true, false}: " (removed)"}[[2]bool{was, is}])
	}
	return list
}

func describeChanges(list []string) *fault.Error {
	const mostListed = 10
	if list == nil {
		return nil
	}
	if len(list) > mostListed { // a child could bury one name among many, so the rest is named by its folders
		for i, name := range list {
			if first, _, deep := strings.Cut(name[1:], "/"); deep && name[0] != '/' {
				list[i] = name[:1] + first + "/…"
			}
		}
		list = slices.Compact(list)
	}
	return fault.New("look at them before anything runs them outside hermex", "watched paths have changed: %s", fault.List(list, 5*mostListed))
}
