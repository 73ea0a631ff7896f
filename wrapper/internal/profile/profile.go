package profile

import (
	"slices"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Profile is one or more profiles and the flags of a launch, merged.
type Profile struct {
	policy.Profile
	Process
	Require     []string      // programs that `hermex check` looks for
	Commands    []string      // the only programs that may start; empty allows any
	Need        []policy.Rule // variables that the child must have; they are in Allow too
	InheritPath bool          // the caller's PATH follows Path

	EnvFile []string          // a later one wins
	Secrets map[string]Source // by variable
	Redact  bool

	// MaySignal is for a step that reloads or stops a service. It lets signals out of the shield, and under
	// network it shares that of the main process. No key sets it, and no wrapper stores it.
	MaySignal bool

	paths    []paths.Rule // of hide, read_only and writable, in the order of their profiles
	watch    []policy.Rule
	network  []policy.Rule
	publish  []int
	nested   bool
	record   string    // a file, or recordInState
	absent   sources   // the optional secrets that a launch has taken out of Secrets
	names    []string  // of the profiles that were asked for
	manifest *Manifest // which has the profiles of its secrets' commands; nil without secrets
	builtIns []string  // those applied, in order
	merged   *layer    // what the fields were filled from, to build on
}

// Uses reports whether a built-in profile is part of p.
func (p *Profile) Uses(builtIn string) bool { return slices.Contains(p.builtIns, builtIn) }

// PathRules returns those of hide, read_only and writable, after those that network implies.
func PathRules(p *Profile) []paths.Rule {
	if HasNetwork(p) {
		return append(socketRules(p), p.paths...)
	}
	return p.paths
}

// Nested reports whether the child may make namespaces.
func Nested(p *Profile) bool { return p.nested }

// SecretNames is sorted.
func SecretNames(p *Profile) []string { return sortedKeys(p.Secrets) }

// HasHosts reports whether a secret has some.
func HasHosts(p *Profile) bool {
	for _, source := range p.Secrets {
		if source.Hosts != nil {
			return true
		}
	}
	return false
}

// HasView reports whether the child sees the files in a way of its own. It takes that to hide a record,
// the source of a secret with hosts, and the sockets that would get round a network.
func HasView(p *Profile) bool {
	return len(p.paths) > 0 || HasProxy(Declared(p)) || PrivateHome(p) != "" || p.record != ""
}

// Process holds the keys that shape the child's process. A zero field demands nothing.
type Process struct {
	Dir             string
	Argv0           string // "inherit"
	KeepFD          []int  // sorted, each above 2
	KeepAll         bool   // keep_fd = "all"
	StdinFile       string
	StdinCredential string
	Timeout         time.Duration
	KillAfter       time.Duration
	Leftovers       string   // "end", "wait" or "keep"
	IgnoreSignal    []string // without SIG, sorted
	Inhibit         string   // logind's lock types, joined by colons
	Home            string   // "scratch", "private" or "private:NAME"
	Shield          string   // "off", "auto" or "required"
	Runner          string   // "direct" or "systemd"
	Limit           Limit
}

// Limit bounds a child in a systemd scope. A zero field is no limit.
type Limit struct {
	Memory uint64 // bytes
	Tasks  uint64
	CPU    uint64 // percent of one core
}
