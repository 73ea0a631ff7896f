package wrapper

import (
	"log/slog"
	"os"
	"slices"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A Wrapper starts programs under one profile. It is immutable and safe for concurrent use.
type Wrapper struct {
	manifest *manifest.Manifest
	profile  *manifest.Profile
	environ  []string // nil reads this process's own at each launch
	logger   *slog.Logger

	warnInherit sync.Once
}

// Error is why nothing was started. Its fields are Message (the cause), Hint (the fix) and
// Status: 127 if the program was not found, 126 if it cannot be run, and else 125.
// With errors.Is, the first is exec.ErrNotFound and the second fs.ErrPermission.
type Error = fault.Error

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

	// Keys are profile keys to apply last, as the command line's flags are: {"allow": []string{"HOME"}}.
	Keys map[string]any

	Environ []string     // the caller's environment; nil reads this process's own at each launch
	Logger  *slog.Logger // gets the names passed and dropped at each launch; nil logs nothing
}

// Open is [Load] with every choice.
func Open(options Options) (*Wrapper, error) {
	w := &Wrapper{manifest: options.Manifest, environ: slices.Clone(options.Environ), logger: options.Logger}
	if w.manifest == nil {
		w.manifest = new(manifest.Manifest)
	} else {
		own := *w.manifest
		own.Command = slices.Clone(own.Command)
		w.manifest = &own
	}
	names := slices.DeleteFunc(slices.Clone(options.Profiles), func(name string) bool { return name == "" })
	var err error
	if w.profile, err = w.manifest.Resolve(names, options.Keys); err != nil {
		return nil, err
	}
	return w, nil
}

// TakeEnviron returns this process's environment and then clears it, in /proc/PID/environ too.
// Give the result to [Open]. Call it early in main, before anything else needs a variable.
func TakeEnviron() ([]string, error) {
	environ := append([]string{}, os.Environ()...)
	os.Clearenv()
	return environ, supervise.WipeEnviron()
}

func (w *Wrapper) callerEnviron() []string {
	if w.environ != nil {
		return w.environ
	}
	return os.Environ()
}
