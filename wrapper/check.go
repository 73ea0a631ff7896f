package wrapper

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Check looks at the profile on this machine. Errors would stop a launch: a required program is
// missing, or two options clash. Warnings are rules that work but are risky.
func (w *Wrapper) Check() (errs, warnings []*Error) {
	p, _ := w.decide(&Request{}, setting{}) // only its PATH is needed: a build host may lack the shield
	if err := w.checkProcess(); err != nil {
		errs = append(errs, fault.From(err))
	}
	search := w.search(p)
	for _, name := range w.profile.Require {
		if _, err := search.Find(name); err != nil {
			e := fault.From(err)
			errs = append(errs, fault.New(e.Hint, "require: %s", e.Message))
		}
	}

	warn := func(hint, format string, args ...any) { warnings = append(warnings, fault.New(hint, format, args...)) }
	for _, dir := range w.profile.Path {
		switch info, err := os.Stat(dir); {
		case err != nil && filepath.Base(dir) == "sbin" && slices.Contains(w.profile.Path, filepath.Join(filepath.Dir(dir), "bin")):
			// Nix lists both for every package, since it cannot look before the build.
		case err != nil || !info.IsDir():
			warn("take it out, unless it appears later", "path: %q is not a folder on this machine", dir)
		case runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0:
			warn("chmod o-w it, or take it out", "path: anyone can put a program in %q", dir)
		}
	}
	for _, name := range slices.Concat(w.profile.Commands, w.manifest.Command[:min(1, len(w.manifest.Command))]) {
		if _, err := search.Find(name); err != nil {
			warn(fault.From(err).Hint, "command: %s", fault.From(err).Message)
		}
	}
	if _, set := w.profile.Set["PATH"]; len(w.profile.Path) == 0 && !set && slices.ContainsFunc(w.profile.Commands, func(name string) bool { return !lookup.IsPath(name) }) {
		warn("add a path, or list absolute paths", "commands: the caller's PATH decides which programs these names mean")
	}
	for _, name := range w.profile.Commands {
		if slices.Contains(strings.Fields(launchers), filepath.Base(name)) {
			warn("list the programs that it would start in its place", "commands: %q can start any other program", name)
		}
	}
	w.checkRules(warn)
	return errs, warnings
}

const launchers = "sh bash dash zsh ksh fish busybox env execlineb xargs find sudo python python3 perl ruby node hermex"

func (w *Wrapper) checkRules(warn func(hint, format string, args ...any)) {
	p := w.profile
	if p.Everything {
		warn("list what is needed in allow; `hermex learn` finds it", "use: profile inherit passes everything, secrets too")
	}
	for _, rule := range p.Allow {
		name := rule.Pattern
		switch {
		case rule.BuiltIn:
		case strings.Trim(name, "*") == "":
			warn("list names, or patterns with a prefix", "allow: %q passes every variable whose name gives no secret away", name)
		case strings.Contains(name, "*"):
			if policy.LooksSecret(strings.ReplaceAll(name, "*", "X"), "") || policy.LoadsCode(strings.ReplaceAll(name, "*", "X")) {
				warn("list the exact names", "allow: %q passes nothing: a pattern skips secrets and names that load code", name)
			}
		case name == "PATH" && len(p.Path) > 0, name == "LC_ALL" && p.Locale != policy.Inherit:
			warn(`take it out, or unpin it: leave out path, or write locale = "inherit"`, "allow: %s is pinned, so the caller's never passes", name)
		case policy.LooksSecret(name, ""):
			warn("prefer stdin_credential or stdin_file where the program can read a secret there", "allow: %s hands a secret to the child", name)
		case policy.LoadsCode(name) && name != "PATH":
			warn("give it a fixed value in set", "allow: %s lets the caller change what the child loads or trusts", name)
		}
	}
	for _, rule := range p.Settable {
		if !strings.Contains(rule.Pattern, "*") && policy.LoadsCode(rule.Pattern) {
			warn("give it a fixed value in set", "settable: %s lets an untrusted caller change what the child loads or trusts", rule.Pattern)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if policy.LooksSecret(name, p.Set[name].Text) {
			warn("a manifest is usually world-readable; use stdin_credential, or allow", "set: %s looks like a secret", fault.Name(name))
		}
	}
}
