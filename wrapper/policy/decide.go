package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// An Outcome is a profile applied to one launch.
type Outcome struct {
	// Env is the child's environment, sorted by name. It is never nil, which os/exec reads as "inherit".
	Env []string
	// Decisions has an entry for each name that the caller or a layer brought, in order of appearance.
	Decisions []Decision
}

// Err returns the first refusal, or nil if the launch may go ahead.
func (o *Outcome) Err() error {
	for _, d := range o.Decisions {
		if d.Action == Refused {
			return fault.Public(fault.New(d.Hint, "refusing to set %s for an untrusted caller: %s", fault.Name(d.Name), d.Rule))
		}
	}
	return nil
}

// Decide applies the five layers in order: inherited, pinned, operator, untrusted, context.
// It changes neither argument.
func Decide(p *Profile, in Input) Outcome {
	size := len(p.Set) + 2
	if !in.Brief {
		size += len(in.Environ)
	}
	d := decider{
		Profile:   p,
		in:        &in,
		windows:   in.OS == "windows",
		index:     make(map[string]int, size),
		decisions: make([]Decision, 0, size),
		entries:   make([]string, 0, size),
	}
	d.fold = d.windows || p.IgnoreCase
	if p.Context != nil {
		d.prefix = cmp.Or(p.Context.Prefix, "HERMEX") + "_"
	}
	d.inherit()
	d.pin()
	d.operate(p.Set)
	d.operate(in.Supplied)
	d.admitUntrusted()
	d.addContext()

	env := slices.DeleteFunc(d.entries, func(entry string) bool { return entry == "" })
	slices.SortFunc(env, func(a, b string) int {
		return strings.Compare(a[:strings.IndexByte(a, '=')], b[:strings.IndexByte(b, '=')])
	})
	return Outcome{Env: env, Decisions: d.decisions}
}

type decider struct {
	*Profile
	in      *Input
	windows bool
	fold    bool   // rules match in any case
	prefix  string // of the context variables; empty without them

	index     map[string]int // identity -> position in decisions and entries
	decisions []Decision
	entries   []string // NAME=VALUE, or "" for what the child does not get
}

// identity is the same for two spellings that the OS takes for one variable.
func (d *decider) identity(name string) string { return upperIf(d.windows, name) }

// key is the same for two spellings that the profile's rules take for one name.
func (d *decider) key(name string) string { return upperIf(d.fold, name) }

// record replaces whatever an earlier layer decided.
func (d *decider) record(decision Decision, entry string) {
	id := d.identity(decision.Name)
	if i, ok := d.index[id]; ok {
		d.decisions[i], d.entries[i] = decision, entry
		return
	}
	d.index[id] = len(d.decisions)
	d.decisions = append(d.decisions, decision)
	d.entries = append(d.entries, entry)
}

func (d *decider) set(name, value, rule, hint string, cause Cause) {
	d.record(Decision{name, Set, rule, hint, cause}, name+"="+value)
}

func (d *decider) pinsLocale() bool { return d.Locale != Inherit }

func (d *decider) isPinned(name string) bool {
	key := d.key(name)
	return key == "PATH" || key == "LC_ALL" && d.pinsLocale()
}

func (d *decider) isContext(name string) bool {
	return d.prefix != "" && strings.HasPrefix(d.key(name), d.key(d.prefix))
}

func (d *decider) inherit() {
	allow, deny := newRuleSet(d.Allow, d.fold), newRuleSet(d.Deny, d.fold)
	for _, entry := range d.in.Environ {
		name, value, ok := strings.Cut(entry, "=")
		if _, seen := d.index[d.identity(name)]; seen || !ok || name == "" {
			continue
		}
		decision := d.judgeInherited(name, value, allow, deny)
		switch {
		case d.in.Brief && decision.Rule == NoRule:
		case decision.Action != Kept:
			d.record(decision, "")
		case name == "PWD" && d.in.Dir != "":
			d.set(name, d.in.Dir, "follows the working directory", "", 0)
		default:
			d.record(decision, entry)
		}
	}
}

func (d *decider) judgeInherited(name, value string, allow, deny *ruleSet) Decision {
	switch id := d.identity(name); {
	case id == "PATH":
		return Decision{name, Kept, "forwarded, since no path applies", "give the manifest a path to pin it", 0}
	case d.isPinned(name):
		return Decision{name, Dropped, "another spelling of a pinned name", "", 0}
	case d.isContext(name):
		return Decision{name, Dropped, "under the context prefix", "choose another context.prefix", 0}
	case d.windows && id == "SYSTEMROOT":
		return Decision{name, Kept, "Windows programs hang without it", "", 0}
	}
	if rule, _ := deny.find(name); rule != nil {
		return Decision{name, Dropped, describe("deny", rule), "take it out of deny", Denied}
	}
	if d.Everything {
		return Decision{name, Kept, "profile inherit", "", 0}
	}
	rule, exact := allow.find(name)
	if rule == nil {
		return Decision{Name: name, Action: Dropped, Rule: NoRule}
	}
	if why := inheritObjection(rule, exact, name, value); why != "" {
		return Decision{name, Dropped, describe("allow", rule) + " skips it: " + why, "--allow " + name, Guarded}
	}
	return Decision{name, Kept, describe("allow", rule), "", 0}
}

func describe(key string, rule *Rule) string {
	return key + " " + rule.Pattern + " (" + rule.Source + ")"
}

func (d *decider) pin() {
	if len(d.Path) > 0 {
		separator := ":"
		if d.windows {
			separator = ";"
		}
		d.set("PATH", strings.Join(d.Path, separator), "pinned by path", "", Pinned)
	}
	if d.pinsLocale() {
		locale, hint := cmp.Or(d.Locale, "C"), ""
		if locale == "C" {
			hint = "-p utf8 for non-ASCII text"
		}
		d.set("LC_ALL", locale, "pinned by locale", hint, Pinned)
	}
}

func (d *decider) operate(values map[string]Value) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		d.set(name, values[name].Text, "set ("+values[name].Source+")", "", 0)
	}
}

func (d *decider) admitUntrusted() {
	if len(d.in.Untrusted) == 0 {
		return
	}
	settable := newRuleSet(d.Settable, d.fold)
	reserved := map[string]bool{}
	for _, values := range []map[string]Value{d.Set, d.in.Supplied} {
		for name := range values {
			reserved[d.key(name)] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.in.Untrusted)) {
		if i, ok := d.index[d.identity(name)]; ok && d.decisions[i].Action == Refused {
			continue // on Windows a second spelling must not hide the refusal of the first
		}
		value := d.in.Untrusted[name]
		decision := d.judgeUntrusted(name, value, settable, reserved)
		if decision.Action == Refused {
			d.record(decision, "")
		} else {
			d.record(decision, name+"="+value)
		}
	}
}

func (d *decider) judgeUntrusted(name, value string, settable *ruleSet, reserved map[string]bool) Decision {
	const leaveOut = "leave it out of the request"
	if i := strings.IndexAny(name, "=\x00"); i >= 0 {
		return Decision{name[:i+1], Refused, "a name cannot hold = or NUL", "give the name and the value apart", 0}
	}
	switch {
	case name == "":
		return Decision{name, Refused, "a name cannot be empty", leaveOut, 0}
	case strings.Contains(value, "\x00"):
		return Decision{name, Refused, "a value cannot hold NUL", "pass binary data on standard input", 0}
	case d.isPinned(name):
		return Decision{name, Refused, "it is pinned", leaveOut, 0}
	case reserved[d.key(name)]:
		return Decision{name, Refused, "the operator has set it", leaveOut, 0}
	case d.isContext(name):
		return Decision{name, Refused, "it is under the context prefix", leaveOut, 0}
	}
	const grant = leaveOut + ", or have the operator list its exact name in settable"
	rule, exact := settable.find(name)
	if rule == nil {
		return Decision{name, Refused, "settable does not name it", grant, 0}
	}
	if why := untrustedObjection(rule, exact, name, value); why != "" {
		return Decision{name, Refused, why, grant, 0}
	}
	return Decision{name, Set, describe("settable", rule), "", 0}
}

func (d *decider) addContext() {
	if d.Context == nil {
		return
	}
	var when, timeout string
	if !d.in.Time.IsZero() {
		when = d.in.Time.UTC().Format(time.RFC3339)
	}
	if d.in.Timeout > 0 {
		timeout = d.in.Timeout.String()
	}
	for _, v := range [][2]string{
		{"HOME", cmp.Or(d.Context.Home, d.in.Context.Home)},
		{"CONFIG", cmp.Or(d.Context.Config, d.in.Context.Config)},
		{"AGENT_WORKSPACE", cmp.Or(d.Context.Workspace, d.in.Context.Workspace)},
		{"EXE", d.in.Exe},
		{"SERVICE_NAME", cmp.Or(d.Context.ServiceName, d.in.Context.ServiceName)},
		{"EXEC_TIME", when},
		{"EXEC_TIMEOUT", timeout},
	} {
		name := d.prefix + v[0]
		i, seen := d.index[d.identity(name)]
		if v[1] != "" && (!seen || d.decisions[i].Action != Refused) {
			d.set(name, v[1], "context", "", 0)
		}
	}
}
