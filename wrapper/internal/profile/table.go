package profile

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A key is one row of the table: all that is known about a profile key, apart from the code that acts on it.
type key struct {
	name  string
	field field
	flag  Flag // without a Usage there is none; its Name is needed only if that is not the key's

	// ways can honour any value of the key, and also gives the further ways that can honour this
	// profile's. Every other way refuses a profile that has the key.
	ways way.Set
	also func(*Profile) way.Set

	systems  systems
	excludes string // a key that this one replaces, and cannot stand beside
}

// systems says where a key exists.
type systems int

const (
	anywhere systems = iota
	unixOnly
	linuxOnly
)

const (
	// byHermex are the ways in which hermex runs at each launch, and so can read the caller's environment.
	byHermex = way.Every &^ way.Static
	// supervised are those in which hermex stays until the child ends.
	supervised = way.Keeper | way.Group | way.Runner | way.Script
	// ownExec are those in which hermex's own code makes the child's last steps before exec.
	ownExec = way.InPlace | way.Keeper | way.Script
)

// table has every key of a profile, in the order of the manual and of --help.
var table = []key{
	{
		name:  "use",
		field: names{readNames(notEmpty), lastOfEach, func(p *Profile) *[]string { return &p.builtIns }, writeList[string]},
		ways:  byHermex, also: func(p *Profile) way.Set { return everyIf(!p.Everything) },
	}, {
		name:  "require",
		field: names{readNames(checkProgram), firstOfEach, func(p *Profile) *[]string { return &p.Require }, writeList[string]},
		ways:  way.Every,
	}, {
		name:  "allow",
		field: rules{readPatterns, concat[policy.Rule], func(p *Profile) *[]policy.Rule { return &p.Allow }, writeRules},
		flag:  Flag{Usage: "take `NAME` from the caller; * is a wildcard that skips risky names", Repeats: true},
		// A static wrapper compares names byte for byte, and has no guards to check a name or a value with.
		ways: byHermex, also: func(p *Profile) way.Set {
			guarded := func(rule policy.Rule) bool { return rule.BuiltIn || strings.Contains(rule.Pattern, "*") }
			return onlyIf(!p.IgnoreCase && !slices.ContainsFunc(p.Allow, guarded), way.Static)
		},
	}, {
		name:  "need",
		field: rules{readExactNames, concat[policy.Rule], func(p *Profile) *[]policy.Rule { return &p.Need }, writeRules},
		flag:  Flag{Usage: "take `NAME` from the caller, and start nothing without it", Repeats: true},
		ways:  way.Every, // its names are in allow too, which decides for a static wrapper
	}, {
		name:  "deny",
		field: rules{readPatterns, concat[policy.Rule], func(p *Profile) *[]policy.Rule { return &p.Deny }, writeRules},
		flag:  Flag{Usage: "never take `NAME` from the caller; * is a wildcard", Repeats: true},
		ways:  way.Every,
	}, {
		name:  "set",
		field: stored[values]{readSet, mergeTables[values], func(p *Profile) *values { return &p.Set }, writeSet},
		flag:  Flag{Usage: "set `NAME=VALUE` as the operator", Repeats: true, value: assignments},
		ways:  way.Every,
	}, {
		name:  "env_file",
		field: names{readNames(checkFile), lastOfEach, func(p *Profile) *[]string { return &p.EnvFile }, writeList[string]},
		flag:  Flag{Usage: "set every variable of the env file `FILE`", Repeats: true, value: files},
		ways:  byHermex,
	}, {
		name:  "secrets",
		field: stored[sources]{readSecrets, mergeSecrets, func(p *Profile) *sources { return &p.Secrets }, writeSecrets},
		flag:  Flag{Name: "secret", Usage: "give the child a secret as `NAME=SOURCE`: file:PATH, credential:NAME, env:NAME or env_file:PATH", Repeats: true, value: secretFlags},
		ways:  ownExec & supervised, also: waysOfSecrets,
	}, {
		name:  "redact",
		field: boolean{readBool, last[bool], func(p *Profile) *bool { return &p.Redact }, writeScalar[bool]},
		flag:  Flag{Usage: "take secrets out of the child's output, unless that is a terminal", Bare: true, value: onOrOff},
		ways:  supervised,
	}, {
		name:  "hide",
		field: pathRules(paths.Hidden),
		flag:  Flag{Usage: "hide `PATH` from the child; * and ** are wildcards", Repeats: true},
		ways:  ownExec, systems: linuxOnly,
	}, {
		name:  "read_only",
		field: pathRules(paths.ReadOnly),
		flag:  Flag{Usage: "let the child read `PATH` and not change it", Repeats: true},
		ways:  ownExec, systems: linuxOnly,
	}, {
		name:  "writable",
		field: pathRules(paths.Writable),
		flag:  Flag{Usage: "let the child change `PATH`, inside a folder that is hidden or read-only", Repeats: true},
		ways:  ownExec, systems: linuxOnly,
	}, {
		name:  "watch",
		field: rules{readWatched, concat[policy.Rule], func(p *Profile) *[]policy.Rule { return &p.watch }, writeRules},
		flag:  Flag{Usage: "say at the end if the child has changed `PATH`", Repeats: true},
		ways:  ownExec & supervised, systems: linuxOnly,
	}, {
		name:  "network",
		field: rules{readNetwork, mergeNetworks, func(p *Profile) *[]policy.Rule { return &p.network }, writeNetwork},
		flag:  Flag{Usage: "let the child reach `HOST`, and no host that is not listed; none is nowhere", Repeats: true, value: commaLists},
		ways:  ownExec & supervised, systems: linuxOnly,
	}, {
		name:  "publish",
		field: stored[[]int]{readPublished, sortedSet[int], func(p *Profile) *[]int { return &p.publish }, writePublished},
		flag:  Flag{Usage: "under --network, lead `PORT` of this machine's loopback to the child's, or with all each that it listens on", Repeats: true, value: commaLists},
		ways:  ownExec & supervised, systems: linuxOnly,
	}, {
		name:  "settable",
		field: rules{readPatterns, concat[policy.Rule], func(p *Profile) *[]policy.Rule { return &p.Settable }, writeRules},
		ways:  way.Every,
	}, {
		name:  "path",
		field: names{readPath, laterInFront, func(p *Profile) *[]string { return &p.Path }, writeList[string]},
		flag:  Flag{Usage: "put `DIR` on the child's PATH, in front of the profile's folders", Repeats: true, value: folders},
		ways:  way.Every,
	}, {
		name:  "inherit_path",
		field: boolean{readBool, last[bool], func(p *Profile) *bool { return &p.InheritPath }, writeScalar[bool]},
		flag:  Flag{Usage: "let the caller's PATH follow the profile's folders", Bare: true, value: onOrOff},
		ways:  byHermex,
	}, {
		name:  "locale",
		field: text{readWord(checkLocale), last[string], func(p *Profile) *string { return &p.Locale }, writeScalar[string]},
		flag:  Flag{Usage: "pin LC_ALL to `LOCALE`; inherit pins nothing"},
		ways:  way.Every,
	}, {
		name:  "ignore_case",
		field: boolean{readBool, last[bool], func(p *Profile) *bool { return &p.IgnoreCase }, writeScalar[bool]},
		ways:  way.Every,
	}, {
		name:  "commands",
		field: names{readCommands, firstOfEach, func(p *Profile) *[]string { return &p.Commands }, writeList[string]},
		ways:  way.Every,
	}, {
		name:  "context",
		field: stored[*policy.Context]{readContext, mergeContext, func(p *Profile) **policy.Context { return &p.Context }, writeContext},
		ways:  byHermex,
	}, {
		name:  "dir",
		field: text{readWord(checkAbsolute), last[string], func(p *Profile) *string { return &p.Dir }, writeScalar[string]},
		flag:  Flag{Usage: "work in `DIR`", Short: "C", Process: true, value: file},
		ways:  way.Every,
	}, {
		name:  "argv0",
		field: text{readChoice("inherit"), last[string], func(p *Profile) *string { return &p.Argv0 }, writeScalar[string]},
		flag:  Flag{Usage: "with `inherit`, a wrapper passes on the name that it was called by", Process: true},
		ways:  way.Every,
	}, {
		name:  "keep_fd",
		field: keptDescriptors{},
		flag:  Flag{Usage: "leave descriptor `N` open, or every one if N is the word all", Process: true, Repeats: true},
		ways:  ownExec | way.Static, systems: unixOnly,
	}, {
		name:  "stdin_file",
		field: text{readWord(checkOptionalFile), last[string], func(p *Profile) *string { return &p.StdinFile }, writeScalar[string]},
		flag:  Flag{Usage: "put the secret in `FILE` on standard input", Process: true, value: fileOfSecret},
		ways:  way.InPlace | supervised, excludes: "stdin_credential",
	}, {
		name:  "stdin_credential",
		field: text{readWord(checkCredential), last[string], func(p *Profile) *string { return &p.StdinCredential }, writeScalar[string]},
		flag:  Flag{Usage: "put the systemd credential `NAME` on standard input", Process: true},
		ways:  way.InPlace | supervised, excludes: "stdin_file", systems: linuxOnly,
	}, {
		name:  "timeout",
		field: duration{readDuration, last[time.Duration], func(p *Profile) *time.Duration { return &p.Timeout }, writeDuration},
		flag:  Flag{Usage: "end the whole tree after `D`, such as 30s, with status 124", Process: true},
		ways:  supervised,
	}, {
		// Where hermex does not stay it sends no TERM, so there is nothing to time. A Cmd's context does kill, at once.
		name:  "kill_after",
		field: duration{readDuration, last[time.Duration], func(p *Profile) *time.Duration { return &p.KillAfter }, writeDuration},
		flag:  Flag{Usage: "wait `D` between TERM and KILL (default 5s)", Process: true},
		ways:  way.Every &^ way.Cmd,
	}, {
		name:  "leftovers",
		field: text{readChoice("end", "wait", "keep"), last[string], func(p *Profile) *string { return &p.Leftovers }, writeScalar[string]},
		flag:  Flag{Usage: "what becomes of processes that the child leaves running: `end|wait|keep`", Process: true},
		ways:  way.Keeper | way.Group | way.Script,
		also: func(p *Profile) way.Set {
			return onlyIf(p.Leftovers == "keep", way.Cmd|way.InPlace|way.Static) | onlyIf(p.Leftovers == "end", way.Runner)
		},
	}, {
		name:  "ignore_signal",
		field: names{readSignals, sortedSet[string], func(p *Profile) *[]string { return &p.IgnoreSignal }, writeList[string]},
		flag:  Flag{Usage: "start the child with signal `NAME` ignored, such as PIPE", Process: true, Repeats: true},
		ways:  ownExec | way.Static, systems: unixOnly,
	}, {
		name:  "inhibit",
		field: text{readWord(checkLocks), last[string], func(p *Profile) *string { return &p.Inhibit }, writeScalar[string]},
		flag:  Flag{Usage: "hold a logind lock on `WHAT`, such as sleep", Process: true},
		ways:  supervised, systems: linuxOnly,
	}, {
		name:  "home",
		field: text{readHome, last[string], func(p *Profile) *string { return &p.Home }, writeScalar[string]},
		flag:  Flag{Usage: "give the child a home of its own, for one launch or for good: `scratch|private|private:NAME`", Process: true},
		ways:  ownExec & supervised, also: func(p *Profile) way.Set { return onlyIf(p.Home == "scratch", supervised) },
	}, {
		// With auto, a way that cannot raise the shield says so. A static wrapper has nowhere to say it.
		name:  "shield",
		field: text{readChoice("off", "auto", "required"), last[string], func(p *Profile) *string { return &p.Shield }, writeScalar[string]},
		flag:  Flag{Usage: "keep the child from reading other processes: `off|auto|required`", Process: true},
		ways:  ownExec, also: func(p *Profile) way.Set { return everyIf(p.Shield == "off") | onlyIf(p.Shield == "auto", byHermex) },
	}, {
		// Only a filter, a shield or an AppArmor label stands in the way, and a way that has those lifts them.
		name:  "nested",
		field: boolean{readBool, last[bool], func(p *Profile) *bool { return &p.nested }, writeScalar[bool]},
		flag:  Flag{Usage: "let the child make namespaces, for a sandbox of its own", Process: true, Bare: true, value: onOrOff},
		ways:  way.Every,
	}, {
		name:  "record",
		field: text{readRecord, last[string], func(p *Profile) *string { return &p.record }, writeRecord},
		flag:  Flag{Usage: "append a record of the launch to `FILE`, or with true to those of hermex log", Process: true, value: recordFlag},
		ways:  ownExec & supervised, systems: linuxOnly,
	}, {
		name:  "runner",
		field: text{readChoice("direct", "systemd"), last[string], func(p *Profile) *string { return &p.Runner }, writeScalar[string]},
		flag:  Flag{Usage: "start the child by itself or in a transient scope: `direct|systemd`", Process: true},
		ways:  way.Keeper | way.Script, also: func(p *Profile) way.Set { return everyIf(p.Runner == "direct") }, systems: linuxOnly,
	}, {
		name:  "limit",
		field: stored[Limit]{readLimit, mergeLimit, func(p *Profile) *Limit { return &p.Limit }, writeLimit},
		flag:  Flag{Usage: "bound the scope by `LIMIT`: memory=1G, tasks=N or cpu=50%", Process: true, Repeats: true},
		ways:  way.Keeper | way.Script, systems: linuxOnly,
	},
}

func onlyIf(condition bool, ways way.Set) way.Set {
	if condition {
		return ways
	}
	return 0
}

func everyIf(condition bool) way.Set { return onlyIf(condition, way.Every) }

// row returns the place of a key in the table, or -1.
func row(name string) int {
	for i := range table {
		if table[i].name == name {
			return i
		}
	}
	return -1
}

// KeyNames lists the keys in the order of the table.
func KeyNames() []string {
	list := make([]string, len(table))
	for i := range table {
		list[i] = table[i].name
	}
	return list
}

// honouredBy returns the ways that can carry out what a profile says under this key.
func (k *key) honouredBy(p *Profile) way.Set {
	switch {
	case k.field.encode(p) == nil:
		return way.Every
	case k.also != nil:
		return k.ways | k.also(p)
	}
	return k.ways
}

// Unmet returns a key of the profile that a way cannot honour, or "".
func Unmet(p *Profile, w way.Set) string {
	for i := range table {
		if k := &table[i]; k.ways&w == 0 && k.honouredBy(p)&w == 0 {
			return k.name
		}
	}
	return ""
}

// Foreign returns a key of the profile that a system lacks, or "". It passes over a value that
// every way honours, such as runner = "direct", which asks for nothing.
func Foreign(p *Profile, goos string) string {
	for i := range table {
		k := &table[i]
		if lacking := k.systems == linuxOnly && goos != "linux" || k.systems == unixOnly && goos == "windows"; lacking && k.honouredBy(p) != way.Every {
			return k.name
		}
	}
	return ""
}

func (k *key) flagName() string { return cmp.Or(k.flag.Name, strings.ReplaceAll(k.name, "_", "-")) }
