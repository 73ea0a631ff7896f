package policy

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// upper folds ASCII only: Unicode folding would let "ſHELL" match SHELL.
func upper(s string) string {
	for i := range len(s) {
		if ascii.IsLower(s[i]) {
			b := []byte(s)
			for j := i; j < len(b); j++ {
				if ascii.IsLower(b[j]) {
					b[j] -= 'a' - 'A'
				}
			}
			return string(b)
		}
	}
	return s
}

func upperIf(fold bool, name string) string {
	if fold {
		return upper(name)
	}
	return name
}

// ends is the literal text before a pattern's first * and after its last.
type ends struct{ prefix, suffix string }

// A ruleSet finds the rule for a name without trying every rule: exact names are in a map,
// and patterns are filed under their literal ends.
type ruleSet struct {
	fold     bool
	exact    map[string]*Rule
	patterns map[ends][]*Rule
	shapes   [][2]int // each pair of end lengths in patterns
}

func newRuleSet(rules []Rule, fold bool) *ruleSet {
	s := &ruleSet{fold: fold, exact: make(map[string]*Rule, len(rules)), patterns: map[ends][]*Rule{}}
	for i := range rules {
		rule := &rules[i]
		text := upperIf(s.fold, rule.Pattern)
		first := strings.IndexByte(text, '*')
		if first < 0 {
			// The operator's own word outranks a built-in's, since it skips the value check.
			if old := s.exact[text]; old == nil || old.BuiltIn && !rule.BuiltIn {
				s.exact[text] = rule
			}
			continue
		}
		e := ends{text[:first], text[strings.LastIndexByte(text, '*')+1:]}
		s.patterns[e] = append(s.patterns[e], rule)
		if shape := [2]int{len(e.prefix), len(e.suffix)}; !slices.Contains(s.shapes, shape) {
			s.shapes = append(s.shapes, shape)
		}
	}
	return s
}

// find returns the rule that names name exactly, or else a pattern that fits it, or nil.
func (s *ruleSet) find(name string) (rule *Rule, exact bool) {
	name = upperIf(s.fold, name)
	if rule := s.exact[name]; rule != nil {
		return rule, true
	}
	for _, shape := range s.shapes {
		if shape[0]+shape[1] > len(name) {
			continue
		}
		for _, rule := range s.patterns[ends{name[:shape[0]], name[len(name)-shape[1]:]}] {
			if wildcard.Match(upperIf(s.fold, rule.Pattern), name) {
				return rule, false
			}
		}
	}
	return nil, false
}
