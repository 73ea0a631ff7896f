// Package policy decides what happens to each environment variable. It does no I/O and takes
// the operating system as an argument, so the same input gives the same decisions anywhere.
//
// Most programs use package wrapper, which calls [Decide] for every launch.
package policy

import "time"

// Inherit is the [Profile.Locale] that pins nothing and leaves LC_ALL to the allow rules.
const Inherit = "inherit"

// A Profile holds the rules for one environment. The zero value is strict: the caller's PATH and LC_ALL=C.
type Profile struct {
	Name       string
	Path       []string         // the child's PATH; empty forwards the caller's
	Allow      []Rule           // taken from the caller
	Deny       []Rule           // beats Allow
	Set        map[string]Value // the operator's values
	Settable   []Rule           // what an untrusted caller may set
	Locale     string           // LC_ALL; empty means "C"
	IgnoreCase bool             // rules match in any case; always so on Windows
	Everything bool             // inherit all that Deny does not name, unguarded
	Context    *Context         // nil adds no context variables
}

// A Rule is a variable name, or a pattern in which * stands for any run of characters.
type Rule struct {
	Pattern string
	Source  string // where it was written, for explanations
	BuiltIn bool   // from a built-in profile, so the value is checked even for an exact name
}

// A Value is what the operator set a variable to.
type Value struct {
	Text   string
	Source string // where it was written, for explanations
}

// Context names the context variables. An empty field leaves the value to [Input].
type Context struct {
	Prefix      string // empty means "HERMEX"
	Home        string
	Config      string
	Workspace   string
	ServiceName string
}

// Input is what is known about one launch.
type Input struct {
	OS        string            // a GOOS value; only "windows" differs
	Environ   []string          // the caller's NAME=VALUE entries
	Untrusted map[string]string // what the untrusted caller asks for

	// Supplied holds what the launcher itself provides, such as a scratch HOME. It ranks as the operator's.
	Supplied map[string]Value

	// Dir is the child's working directory if it is not the caller's. An inherited PWD follows it.
	Dir string

	// Brief leaves the decisions with [NoRule] out of the outcome. They are most of the work, and change nothing.
	Brief bool

	// These fill the context variables. One that is zero is left out.
	Context Context
	Exe     string
	Time    time.Time
	Timeout time.Duration
}

// An Action is what happens to a variable.
type Action string

// The actions.
const (
	Kept    Action = "kept"    // the caller's value passes
	Set     Action = "set"     // the child gets a value from another layer
	Dropped Action = "dropped" // the child does not get it
	Refused Action = "refused" // an untrusted caller may not set it, and nothing starts
)

// NoRule is the [Decision.Rule] of a variable that is dropped because nothing names it.
const NoRule = "no rule allows it"

// A Cause is the kind of rule behind a [Decision], for a program to test. It is 0 for the kinds that have no name here.
type Cause int

// The causes.
const (
	Guarded Cause = iota + 1 // allow matches the variable, and a guard skips it
	Denied                   // deny names it
	Pinned                   // path or locale sets it
)

// A Decision says what happens to one variable, and why. It never holds the value.
type Decision struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	Rule   string `json:"rule"`
	Hint   string `json:"hint"` // how to change it; may be empty
	Cause  Cause  `json:"-"`
}
