package wrapper

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A Wrapper starts programs under one profile. It is immutable and safe for concurrent use.
type Wrapper struct {
	manifest   *manifest.Manifest
	profile    *manifest.Profile
	callers    []string // the environment; nil reads this process's own at each launch
	logger     *slog.Logger
	prefetched map[string]string // see fetcher.once
	fake       fake              // nil, but in a test
	argv0      string
	edit       func(*manifest.Profile)

	proxyProgram string // "" has it looked for

	warnInherit *sync.Once
}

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

	// Proxy is the absolute path of hermex-proxy, which a secret with hosts needs. If it is empty, the
	// program is looked for beside this executable, then in /usr/local/bin, /usr/bin and /run/current-system/sw/bin.
	Proxy string
}

// Open is [Load] with every choice.
func Open(options Options) (*Wrapper, error) {
	w := &Wrapper{
		manifest: new(manifest.Manifest), callers: slices.Clone(options.Environ), logger: options.Logger,
		argv0: options.Argv0, edit: options.Edit, proxyProgram: options.Proxy, warnInherit: new(sync.Once),
	}
	if options.Manifest != nil {
		*w.manifest = *options.Manifest
		w.manifest.Command = slices.Clone(w.manifest.Command)
	}
	names := slices.DeleteFunc(slices.Clone(options.Profiles), func(name string) bool { return name == "" })
	var err error
	if w.profile, err = w.manifest.Resolve(names, options.Keys); err != nil {
		return nil, err
	}
	if w.edit != nil {
		w.edit(w.profile)
	}
	return w, nil
}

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
	profile, err := prof.Extend(w.manifest, w.profile, keys)
	if err != nil {
		return nil, fault.Public(err)
	}
	extended := *w
	if extended.profile = profile; w.edit != nil {
		w.edit(extended.profile)
	}
	return &extended, nil
}

// Format prints the profile's name under every verb, since a Wrapper can hold values.
func (w Wrapper) Format(f fmt.State, _ rune) {
	if w.profile != nil {
		fmt.Fprint(f, "profile ", w.profile.Name)
	}
}

// TakeEnviron returns this process's environment and then clears it, in /proc/PID/environ too.
// Give the result to [Open]. Call it early in main, before anything else needs a variable.
func TakeEnviron() ([]string, error) {
	environ := append([]string{}, os.Environ()...)
	os.Clearenv()
	supervise.WipeEnviron()
	return environ, nil
}

func (w *Wrapper) callerEnviron() []string {
	if w.callers != nil {
		return w.callers
	}
	return os.Environ()
}
