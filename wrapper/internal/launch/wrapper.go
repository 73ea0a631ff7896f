package launch

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/mention"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
)

// ForWrapper is the way in which a launch is stored in a file. It makes a relative program absolute,
// since a wrapper is called from anywhere.
func ForWrapper(s Setup, file string, static bool) Setup {
	if s.Way = (plan.Way{Stored: true}); static {
		s.refuse(checkStatic(s.Profile))
	}
	if len(s.Argv) > 0 && lookup.IsPath(s.Argv[0]) {
		if s.Argv = slices.Clone(s.Argv); !filepath.IsAbs(s.Argv[0]) {
			s.Argv[0], _ = filepath.Abs(filepath.Join(s.Profile.Dir, s.Argv[0]))
		}
		if target, _ := filepath.Abs(file); target == s.Argv[0] || osfile.Same(file, s.Argv[0]) {
			s.refuse(fault.New("write the wrapper to another folder", "the wrapper %s would take the place of its own program", file))
		}
	}
	for name, value := range s.Untrusted { // a wrapper stores it as the operator's own
		if len(mention.InVariable(name, value)) > 0 {
			s.refuse(fault.New("give it with --set, if you mean that", "the untrusted %s would keep a descriptor open in a wrapper", fault.Name(name)))
		}
	}
	return withoutExec(s)
}

// Script returns a script wrapper, with the hermex for its #! line. Empty means this executable.
func Script(launcher string, manifest []byte) ([]byte, error) {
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

// WriteWrapper makes the file appear whole or not at all.
func WriteWrapper(file string, content []byte) error {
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
