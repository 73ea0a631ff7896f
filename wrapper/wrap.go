package wrapper

import (
	"cmp"
	"runtime"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
)

// WrapOptions is what [Wrapper.Wrap] takes.
type WrapOptions struct {
	Command []string          // the program and the arguments that go before the caller's
	Env     map[string]string // the untrusted layer, judged once, now

	// Launcher is the hermex on a script wrapper's #! line. Empty means this executable.
	Launcher string

	// Static asks for a tiny Linux executable in place of a script. The profile must have a path,
	// and can take only exact names from the caller.
	Static bool
	Arch   string // its GOARCH; empty means this program's
}

// Wrap writes an executable file that runs a command under the profile. The file appears whole
// or not at all, and replaces only another wrapper or an empty file.
func (w *Wrapper) Wrap(file string, options WrapOptions) error {
	content, err := w.wrapper(file, options)
	if err == nil {
		err = launch.WriteWrapper(file, content)
	}
	return fault.Public(err)
}

func (w *Wrapper) wrapper(file string, options WrapOptions) ([]byte, error) {
	if runtime.GOOS != "linux" && (options.Static && options.Arch == "" || runtime.GOOS == "windows") {
		return nil, fault.New("use `hermex run` on this system", "such a wrapper does not run on %s", runtime.GOOS)
	}
	s := launch.ForWrapper(w.setup(Request{Argv: options.Command, Env: options.Env}), file, options.Static)
	made, err := plan.Preview(s.Input)
	if err != nil {
		return nil, err
	}
	judged, err := w.With(map[string]any{"set": options.Env}) // the plan has let these pass
	if err != nil {
		return nil, err
	}
	text, err := judged.unpack().Profile.Encode(made.Spec().Args) //nolint:staticcheck // it is deprecated for other callers
	switch {
	case err != nil:
		return nil, err
	case options.Static:
		return launch.Static(made, s.Profile, options.Env, text, cmp.Or(options.Arch, runtime.GOARCH))
	}
	return launch.Script(options.Launcher, text)
}
