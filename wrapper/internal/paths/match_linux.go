package paths

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A rule is a Rule in its place among the others.
type rule struct {
	Rule
	rank      int    // at one path, the highest wins
	about     string // for explanations, if the rule was not written as such
	exception bool
	narrows   bool // it only ever takes away
	yields    bool // it gives nothing that a rule of the operator's has taken
	made      bool // the launch makes the folder
	fixed     bool // no rule can change it
	derived   bool // git's own files have led to it

	veils  bool   // it hides a whole region, in which shows and the workspace still count
	shows  bool   // it only ever takes back what such a rule has hidden
	walls  bool   // the folder is read-only and empty even inside one of the child's own
	lifts  bool   // it only ever takes back a built-in read-only
	own    bool   // the child gets another folder in the place of this one
	source string // that folder, or "" for a new one in memory
}

func (r *rule) findsGit() bool { return r.BuiltIn && r.Pattern == gitFolders }

// A sought is the last name of a pattern, and the folder below which it is looked for.
type sought struct{ folder, name string }

func (r *rule) describe() string {
	return cmp.Or(r.about, r.State.Key()+" "+r.Pattern+" ("+r.Source+")")
}

// A match is a path that a rule names.
type match struct {
	*rule
	target
	named    string // as the rule spells it
	unlisted bool   // it is a folder that may hold what the rule names
}

func cannotSearch(folder string, err error) error {
	return fault.New("mend it, or narrow the pattern", "cannot search %q for the paths to protect: %v", folder, err)
}

// rank orders the rules: a later profile beats an earlier one. Within a profile an exact path
// beats a pattern, and then the stricter state wins.
func rank(written []Rule) (rules []*rule) {
	const perProfile = 6
	profile, all := 0, make([]rule, len(written))
	for i, w := range written {
		if i > 0 && (w.Source != written[i-1].Source || w.BuiltIn != written[i-1].BuiltIn) {
			profile++
		}
		all[i] = rule{Rule: w, rank: (profile+1)*perProfile + int(w.State), narrows: w.BuiltIn && w.State == ReadOnly}
		if !strings.Contains(w.Pattern, "*") {
			all[i].rank += perProfile / 2
		}
		if all[i].exception = w.BuiltIn && w.Pattern[0] == '!'; all[i].exception {
			all[i].State, all[i].about = ReadOnly, "an exception of "+w.Source
		}
		if w.Private {
			all[i].narrows, all[i].shows, all[i].veils = false, w.State == ReadOnly, w.State == Hidden && w.Pattern[0] != '*' && w.Pattern[0] != '!'
		}
		if w.Private && w.Pattern[0] == '*' {
			all[i].rank = 0 // where sealed hides the file too, it does so whether or not git tracks it
		}
		rules = append(rules, &all[i])
	}
	return rules
}

// starts returns the absolute paths that a rule's first name stands for, and the rest of its pattern.
func starts(s *stateMap, r *rule) (folders []string, rest string, err error) {
	pattern := r.Pattern
	if r.exception {
		pattern = pattern[1:]
	}
	first, rest, _ := strings.Cut(pattern, "/")
	switch {
	case first == "":
		return []string{"/"}, rest, nil
	case first == "~" && len(s.homes) == 0 && !r.BuiltIn:
		return nil, "", fault.New("write the full path, or set HOME for hermex", "%s: the caller has no home for ~ to mean", r.describe())
	case first == "~" && (r.State == Hidden || r.narrows):
		return s.homes, rest, nil
	case first == "~":
		return s.homes[:min(1, len(s.homes))], rest, nil
	case first[0] == '$' && r.BuiltIn:
		value := s.Getenv(first[1:])
		if value = strings.TrimPrefix(value, "unix://"); !path.IsAbs(value) {
			return nil, "", nil
		}
		return []string{value}, rest, nil
	case r.BuiltIn && s.aboveHome && strings.Contains(pattern, "*"):
		return nil, "", nil
	case r.BuiltIn && first == "**":
		return s.searched, pattern, nil
	}
	return []string{s.Workspace}, pattern, nil
}

// find adds the matches of rules, and returns what those that hide look for. With only, it enters no other folders.
func find(s *stateMap, rules []*rule, only map[string]bool) (wanted []sought, err error) {
	var folders []string
	cursors := map[string][]cursor{}
	for _, r := range rules {
		starts, rest, err := starts(s, r)
		if err != nil {
			return nil, err
		}
		names := splitPattern(rest)
		wild := slices.IndexFunc(names, func(name string) bool { return strings.Contains(name, "*") })
		for _, start := range starts {
			if wild < 0 {
				s.add(r, below(start, names))
				continue
			}
			folder := below(start, names[:wild])
			if cursors[folder] == nil {
				folders = append(folders, folder)
			}
			cursors[folder] = append(cursors[folder], cursor{r, names[wild:]})
			if r.State == Hidden {
				wanted = append(wanted, sought{s.resolve(folder).real, names[len(names)-1]})
			}
		}
	}
	w := newWalker(only)
	for _, folder := range folders {
		w.walk(folder, cursors[folder])
	}
	hits, err := w.wait()
	for _, h := range hits {
		if !h.shut {
			s.add(h.rule, h.path)
		} else if t := s.resolve(h.path); t.isFolder() || t.shut != "" {
			s.shutOut(h.rule, cmp.Or(t.shut, t.real))
		}
	}
	return wanted, err
}

// splitPattern drops a ** at the end, since a folder's state holds for all that is in it.
func splitPattern(pattern string) (names []string) {
	for name := range strings.SplitSeq(pattern, "/") {
		if name != "" && name != "." && (name != "**" || len(names) == 0 || names[len(names)-1] != "**") {
			names = append(names, name)
		}
	}
	if len(names) > 0 && names[len(names)-1] == "**" {
		return names[:len(names)-1]
	}
	return names
}

func below(folder string, names []string) string {
	if len(names) == 0 {
		return folder
	}
	return join(folder, strings.Join(names, "/"))
}

// dropExcepted takes out what a built-in rule hides and an exception names. It goes by the name,
// so a link that is called .env.example shows nothing.
func dropExcepted(s *stateMap) {
	excepted, hidden := map[string]bool{}, map[string]bool{}
	for _, m := range s.matches {
		if m.exception {
			excepted[m.named] = true
		} else if m.BuiltIn && m.State == Hidden && !m.veils {
			hidden[m.named] = true
		}
	}
	s.matches = slices.DeleteFunc(s.matches, func(m match) bool {
		if m.exception { // one that is left shows a part of a hidden folder
			return !hidden[parent(m.named)] || hidden[m.named]
		}
		return m.BuiltIn && m.State == Hidden && excepted[m.named]
	})
}

// followDotfiles hides the files that the links in a home's hidden folders lead to, as stow and
// Home Manager lay them out.
func followDotfiles(s *stateMap) (added bool) {
	for _, m := range s.matches {
		if !m.BuiltIn || m.Pattern[0] != '~' || !m.isFolder() || m.unlisted || s.ruleAt(m.real) != m.rule || m.State != Hidden || m.veils {
			continue
		}
		entries, _ := os.ReadDir(m.real) // what cannot be listed here cannot be followed by the child either
		for _, entry := range entries {
			if entry.Type() != os.ModeSymlink {
				continue
			}
			link := join(m.named, entry.Name())
			if t := s.resolve(link); t.kind == unix.S_IFREG && !Within(t.real, m.real) {
				s.matches, added = append(s.matches, match{rule: m.rule, named: link, target: t}), true
			}
		}
	}
	return added
}

// hideKeys gives the site's keys the place of the last built-in rule.
func hideKeys(s *stateMap, rules []*rule) {
	last := 0
	for _, r := range rules {
		if r.BuiltIn {
			last = max(last, r.rank)
		}
	}
	keys := s.Keys
	if s.Sealed {
		keys = append(nixDaemon(&s.scene), keys...)
	}
	for _, key := range keys {
		if !s.resolve(key.Path).isFolder() { // no secret comes from one, and this profile is not at fault
			s.add(&rule{Rule: Rule{Pattern: key.Path, State: key.State, BuiltIn: true}, about: key.About, rank: last}, key.Path)
		}
	}
}
