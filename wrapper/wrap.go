package wrapper

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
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
		err = writeExecutable(file, content)
	}
	return fault.Public(err)
}

func (w *Wrapper) wrapper(file string, options WrapOptions) ([]byte, error) {
	if runtime.GOOS != "linux" && (options.Static && options.Arch == "" || runtime.GOOS == "windows") {
		return nil, fault.New("use `hermex run` on this system", "such a wrapper does not run on %s", runtime.GOOS)
	}
	o := order{req: Request{Argv: options.Command, Env: options.Env}, purpose: toScript, wrapperFile: file}
	if options.Static {
		o.purpose = toCompile
	}
	p, err := w.plan(o)
	if err != nil {
		return nil, err
	}
	judged, err := w.With(map[string]any{"set": options.Env}) // the plan has let these pass
	if err != nil {
		return nil, err
	}
	text, err := judged.profile.Encode(p.Args) //nolint:staticcheck // it is deprecated for other callers
	switch {
	case err != nil:
		return nil, err
	case options.Static:
		return p.static(text, cmp.Or(options.Arch, runtime.GOARCH))
	}
	return script(options.Launcher, text)
}

func script(launcher string, manifest []byte) ([]byte, error) {
	if launcher == "" {
		launcher, _ = os.Executable() // empty is refused below
	}
	const longestLine = 255
	line := "#!" + launcher + " launch"
	if !filepath.IsAbs(launcher) || strings.ContainsAny(launcher, " \t\r\n\x00") || len(line) > longestLine {
		return nil, fault.New("install hermex under a short, absolute path without spaces, or use --static", "a #! line cannot name %q", launcher)
	}
	return append([]byte(line+"\n"), manifest...), nil
}

func writeExecutable(file string, content []byte) error {
	if info, err := os.Lstat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) && !lookup.IsWrapper(file) {
		return fault.New("choose another name, or remove it first", "%s exists and is not a hermex wrapper", file)
	}
	// Created with its final mode, so that the umask applies as it does to any new program.
	temporary := filepath.Join(filepath.Dir(file), ".hermex-"+strconv.FormatUint(rand.Uint64(), 36))
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err == nil {
		_, err = f.Write(content)
		if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
			err = os.Rename(temporary, file)
		}
		if err != nil {
			_ = os.Remove(temporary)
		}
	}
	if err != nil {
		return fault.New("name a file in a folder that you can write to", "cannot write %s: %v", file, fault.Cause(err))
	}
	return nil
}
