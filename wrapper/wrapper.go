package wrapper

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A Wrapper starts programs under one profile. It is immutable and safe for concurrent use.
type Wrapper launch.Handle

// Load reads a manifest and applies the profiles in order. With no profile it takes the
// manifest's default, or else strict. An empty path gives the built-in profiles only.
func Load(path string, profiles ...string) (*Wrapper, error) {
	options := Options{Profiles: profiles}
	if path != "" {
		var err error
		if options.Manifest, err = manifest.Load(path); err != nil {
			return nil, err
		}
	}
	return Open(options)
}

// Options is what [Open] takes. The zero value is the strict profile.
type Options struct {
	Manifest *manifest.Manifest // nil for the built-in profiles only
	Profiles []string           // as for [Load]; empty names are skipped

	// Keys are profile keys to apply last, as for [Wrapper.With].
	Keys map[string]any

	Environ []string // the caller's environment; nil reads this process's own at each launch

	// Logger gets the names passed and dropped at each launch, its warnings, and at the end of a
	// supervised one its status and duration. With nil nothing is logged.
	Logger *slog.Logger

	// Argv0 is the name that [Wrapper.Exec] gives the program in place of the one that it was found
	// by. Every other way to launch refuses it.
	Argv0 string

	// Edit, if it is not nil, changes the profile once it is resolved, and again after [Wrapper.With].
	// It is for what Keys cannot do, such as taking a secret out. It must copy a list or a map that it changes.
	Edit func(*manifest.Profile)

	// Proxy is the absolute path of hermex-proxy, which network and a secret with hosts need. If it is empty, the
	// program is looked for beside this executable, then in /usr/local/bin, /usr/bin and /run/current-system/sw/bin.
	Proxy string
}

// Open is [Load] with every choice.
func Open(options Options) (*Wrapper, error) {
	m := new(manifest.Manifest)
	if options.Manifest != nil {
		*m = *options.Manifest
		m.Command = slices.Clone(m.Command)
	}
	names := slices.DeleteFunc(slices.Clone(options.Profiles), func(name string) bool { return name == "" })
	resolved, err := m.Resolve(names, options.Keys)
	if err != nil {
		return nil, err
	}
	return wrap(source.Set{Manifest: m, Profile: resolved, Environ: slices.Clone(options.Environ)}, options), nil
}

func wrap(set source.Set, options Options) *Wrapper {
	return pack(launch.Setup{
		Input:  plan.Input{Set: set, Proxy: options.Proxy, Logged: options.Logger != nil},
		Logger: options.Logger, Argv0: options.Argv0, Edit: options.Edit, WarnOfInherit: new(sync.Once),
	})
}

// pack takes a Setup whose profile has just been resolved.
func pack(s launch.Setup) *Wrapper {
	if s.Edit != nil {
		s.Edit(s.Profile)
	}
	return (*Wrapper)(launch.Pack(s))
}

func (w *Wrapper) unpack() launch.Setup { return (*launch.Handle)(w).Unpack() }

// With returns a Wrapper with more profile keys applied, as the command line's flags are. They
// count as the operator's own, so never take them from an untrusted caller. A value is written
// as in a manifest, or has the natural Go type:
//
//	w, err = w.With(map[string]any{
//		"set":     map[string]string{"TZ": "UTC"},
//		"timeout": time.Minute,
//		"keep_fd": []int{7},
//	})
func (w *Wrapper) With(keys map[string]any) (*Wrapper, error) {
	s := w.unpack()
	var err error
	if s.Profile, err = profile.Extend(s.Manifest, s.Profile, keys); err != nil {
		return nil, fault.Public(err)
	}
	return pack(s), nil
}

// Prefetch runs the profile's secret commands now, and reads those of its sources that are pipes.
// It returns a Wrapper whose launches use those values, for a program that launches often and
// should ask for a passphrase once. Files are still read at each launch.
func (w *Wrapper) Prefetch(ctx context.Context) (*Wrapper, error) {
	s := launch.ForStart(bare(w.setup(Request{})), nil)
	checked, err := plan.Check(s.Input)
	var values source.Values
	if err == nil {
		values, err = source.Fetch(ctx, checked.Sources(), commandRunner(s), checked.Rehearse)
	}
	if err == nil {
		err = checked.Rehearse(values)
	}
	if err != nil {
		return nil, fault.Public(err)
	}
	s = w.unpack()
	s.Kept = values.Once
	return (*Wrapper)(launch.Pack(s)), nil
}

// Session returns a Wrapper whose launches share what each would otherwise have for itself: under
// the profile private, /tmp and /var/tmp, and under network, the loopback. Call end when the last of them is over.
func (w *Wrapper) Session() (shared *Wrapper, end func() error, err error) {
	s, networkKey := w.unpack(), ""
	if profile.HasNetwork(s.Profile) {
		networkKey = plan.NetworkKey(s.Profile)
	}
	s.Session, err = hold.NewSession(w.setup(Request{}).Environ, s.Profile.Uses("private"), networkKey)
	return (*Wrapper)(launch.Pack(s)), func() error { return fault.Public(s.Session.End()) }, fault.Public(err)
}

// Format prints the profile's name under every verb, since a Wrapper can hold values.
func (w Wrapper) Format(f fmt.State, _ rune) {
	if p := w.unpack().Profile; p != nil {
		fmt.Fprint(f, "profile ", p.Name)
	}
}
