// Package manifest reads hermex manifests and resolves their profiles.
//
// Most programs use package wrapper, which calls it. The format is described in docs/reference/manifest.md.
package manifest

import (
	"iter"

	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// A Manifest is a valid manifest. The zero value has the built-in profiles only.
//
// Its fields are File, a wrapper's Command, Services, and Fallback for one that the user did not choose.
// Names() lists its own profiles, and Resolve(names, flags) merges some into a [Profile].
// Files() lists the files that it was read from, and FileOf(name) returns the one that defines a profile.
type Manifest = profile.Manifest

// A Service is an entry of a Manifest's Services: its Profiles, and Optional for required = false.
type Service = profile.Service

// A Profile is one or more profiles and the flags of a launch, merged.
//
// It embeds a policy.Profile and a [Process], and has Require, Commands, Need, InheritPath,
// EnvFile, Secrets and Redact for the keys of those names. Keys() returns it as manifest keys,
// and Uses(name) reports whether a built-in profile is part of it.
type Profile = profile.Profile

// Process holds the keys that shape the child's process: Dir, Argv0, KeepFD, KeepAll, StdinFile,
// StdinCredential, Timeout, KillAfter, Leftovers, IgnoreSignal, Inhibit, Home, Shield, Runner and
// Limit. A zero field demands nothing.
type Process = profile.Process

// Limit bounds a child in a systemd scope: Memory in bytes, Tasks, and CPU in percent of one core.
// A zero field is no limit.
type Limit = profile.Limit

// A Source says where a secret comes from. It has exactly one of File, Credential, Env, EnvFile and
// Command. Profile is that of the command, AsFile gives the child a path, and Hosts a stand-in.
// With Optional, a launch goes on without it if the source is absent.
type Source = profile.Source

// A Flag is a profile key as a command line takes it. It has a Key, Name, Short and Usage, and is
// marked Process, Repeats or Bare. Value(words) turns its arguments into the key's value.
type Flag = profile.Flag

// A Loader says where manifests are. Its fields are the Workspace, the Environ that has the home, and Locate for
// the paths of another system. The zero value is for this process.
//
// Load(file) is as [Load]. Find(m, names) returns m with those of the names that it lacks, taken from the project's
// hermex.toml if that is trusted, or else from the user's manifest. Nothing else in the library looks for these two files.
// User() and Project() read one of them, or return nil, and Revoke() takes back the trust in the project.
type Loader = profile.Loader

// A Project is a hermex.toml as it was read, whether it is trusted or not.
//
// Manifest() has its profiles, and Declared(name) the keys of one as they are written, without the values of variables.
// Check() returns nil if it is trusted, and Trust() makes it so.
type Project = profile.Project

// Load reads a manifest with all that it includes, or the one inside a wrapper of either kind.
func Load(file string) (*Manifest, error) { return profile.Load(file) }

// Parse reads a manifest from memory. The file name is for messages and context variables. It refuses include.
func Parse(file string, data []byte) (*Manifest, error) { return profile.Parse(file, data) }

// Flags yields the keys that are also flags, in the order of the manual.
func Flags() iter.Seq[Flag] { return profile.Flags() }

// BuiltIn lists the built-in profiles, sorted.
func BuiltIn() []string { return profile.BuiltIn() }

// Summary says in a line what a built-in profile is for. It is empty for any other name.
func Summary(name string) string { return profile.Summary(name) }

// AddOn returns the smallest built-in add-on that allows the variable, or "".
// An add-on only allows names: it changes no locale, shield or trust.
func AddOn(variable string) string { return profile.AddOn(variable) }
