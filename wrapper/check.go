package wrapper

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Check looks at the profile on this machine. Errors would stop a launch: a required program is
// missing, or two options clash. Warnings are rules that work but are risky.
func (w *Wrapper) Check() (errs, warnings []*Error) {
	// Only the variables are planned: a build host may lack the shield, systemd and the secrets.
	p := &plan{Wrapper: w, way: way.Script, order: order{environ: w.callerEnviron()}}
	_ = cmp.Or(p.chooseDir(), p.decideVariables())
	found := p.checkDeniedNeeds()
	if dir := w.profile.Dir; dir != "" && looksMisspelt(dir) {
		p.warn("correct it, unless it appears later", "dir: %q does not exist on this machine", dir)
	}
	if err := checkKeys(w.profile, true); err != nil {
		found = append(found, fault.From(err))
	}
	search := p.search()
	for _, name := range w.profile.Require {
		if _, err := search.Find(name); err != nil {
			found = append(found, fault.From(err).At("require").WithStatus(fault.Failed))
		}
	}
	found = append(found, p.checkSecretCommands()...)
	p.warnOfSources()
	p.warnOfHostsCommands()
	p.warnOfMissingProxy()
	p.warnOfPrograms(search)
	p.warnOfRules()
	p.warnOfPinned()
	p.warnOfLocale()
	return public(found), public(p.warnings)
}

// CheckManifest is [Wrapper.Check] for a manifest's top level and each of its profiles. A message
// starts with its profile. A risky rule is reported once, where it is written.
func CheckManifest(m *manifest.Manifest) (errs, warnings []*Error) {
	topLevel := map[string]bool{} // what holds there is not repeated for each profile
	// A wrapper never runs under the top level alone.
	if top, err := Open(Options{Manifest: m, Profiles: []string{"strict"}}); err == nil && (m.Command == nil || !slices.Contains(m.Names(), "default")) {
		errs, warnings = top.Check()
		for _, e := range slices.Concat(errs, warnings) {
			topLevel[e.Message] = true
		}
	}
	environ := os.Environ()
	for outline := range prof.Outlines(m) {
		w := &Wrapper{manifest: m, profile: outline, callers: environ}
		own := func(list []*Error) (placed []*Error) {
			for _, e := range list {
				if !topLevel[e.Message] {
					placed = append(placed, (*Error)((*fault.Error)(e).At("profiles."+w.profile.Name)))
				}
			}
			return placed
		}
		moreErrs, moreWarnings := w.Check()
		if w.profile.Name == "sealed" {
			moreWarnings = append(moreWarnings, warnOfOwnSealed(m)...)
		}
		errs, warnings = append(errs, own(moreErrs)...), append(warnings, own(moreWarnings)...)
	}
	return errs, warnings
}

// warnOfOwnSealed is for someone who meant to add a path to the built-in profile, and has replaced it.
func warnOfOwnSealed(m *manifest.Manifest) []*Error {
	if own, err := m.Resolve([]string{"sealed"}, nil); err != nil || prof.UsesBuiltIn(own, "sealed") {
		return nil
	}
	return []*Error{{Message: "it takes the place of the built-in profile, and so hides none of that one's paths", Hint: `add use = ["sealed"] to it, or rename it`}}
}

// isSpare reports whether a missing folder is one of a package's bin and sbin, which Nix both lists since it
// cannot look before the build. If both are missing, sbin is the spare one.
func isSpare(dir string, path []string) bool {
	bin, sbin := filepath.Join(filepath.Dir(dir), "bin"), filepath.Join(filepath.Dir(dir), "sbin")
	_, err := os.Stat(sbin)
	return slices.Contains(path, bin) && slices.Contains(path, sbin) && (dir == sbin || dir == bin && err == nil)
}

func (p *plan) warnOfPrograms(search *lookup.Search) {
	for _, dir := range p.profile.Path {
		switch info, err := os.Stat(dir); {
		case err != nil && isSpare(dir, p.profile.Path):
		case err != nil || !info.IsDir():
			p.warn("take it out, unless it appears later", "path: %q is not a folder on this machine", dir)
		case runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0:
			p.warn("chmod o-w it, or take it out", "path: anyone can put a program in %q", dir)
		}
	}
	for _, name := range slices.Concat(p.profile.Commands, p.manifest.Command[:min(1, len(p.manifest.Command))]) {
		if _, err := search.Find(name); err != nil {
			p.warn(fault.From(err).Hint, "command: %s", fault.From(err).Message)
		}
	}
	if _, set := p.profile.Set["PATH"]; (len(p.profile.Path) == 0 || p.profile.InheritPath) && !set && slices.ContainsFunc(p.profile.Commands, func(name string) bool { return !lookup.IsPath(name) }) {
		p.warn("add a path, or list absolute paths", "commands: the caller's PATH decides which programs these names mean")
	}
	for _, name := range p.profile.Commands {
		if slices.Contains(strings.Fields(launchers), filepath.Base(name)) {
			p.warn("list the programs that it would start in its place", "commands: %q can start any other program", name)
		}
	}
}

const launchers = "sh bash dash zsh ksh fish busybox env execlineb xargs find sudo python python3 perl ruby node hermex"

func (p *plan) warnOfRules() {
	if p.profile.Everything {
		p.warn("list what is needed in allow; `hermex learn` finds it", "use: profile inherit passes everything, secrets too")
	}
	for _, rule := range p.profile.Allow {
		name := rule.Pattern
		switch {
		case rule.BuiltIn:
		case strings.Trim(name, "*") == "":
			p.warn("list names, or patterns with a prefix", "allow: %q passes every variable whose name gives no secret away", name)
		case strings.Contains(name, "*"):
			if policy.LooksSecret(strings.ReplaceAll(name, "*", "X"), "") || policy.LoadsCode(strings.ReplaceAll(name, "*", "X")) {
				p.warn("list the exact names", "allow: %q passes nothing: a pattern skips secrets and names that load code", name)
			}
		case isKeyAgent(name):
			p.warn("keep it if the program has to log in, and give it an agent that holds only its own key", "allow: %s lets the child use the caller's keys or session", name)
		case policy.LooksSecret(name, ""):
			p.warn("declare it under secrets, where it can come from a file, a credential or a command", "allow: %s hands a secret to the child", name)
		case policy.LoadsCode(name) && name != "PATH":
			p.warn("give it a fixed value in set", "allow: %s lets the caller change what the child loads or trusts", name)
		}
	}
	for _, rule := range p.profile.Settable {
		if !strings.Contains(rule.Pattern, "*") && policy.LoadsCode(rule.Pattern) {
			p.warn("give it a fixed value in set", "settable: %s lets an untrusted caller change what the child loads or trusts", rule.Pattern)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.profile.Set)) {
		if policy.LooksSecret(name, p.profile.Set[name].Text) {
			p.warn("a manifest is usually world-readable; declare it under secrets", "set: %s looks like a secret", fault.Name(name))
		}
	}
}

// checkDeniedNeeds plans for a caller that has everything that need asks for.
func (p *plan) checkDeniedNeeds() []*fault.Error {
	if len(p.profile.Need) == 0 {
		return nil
	}
	trial := &plan{Wrapper: p.Wrapper, order: order{environ: []string{}}}
	for _, rule := range p.profile.Need {
		trial.environ = append(trial.environ, rule.Pattern+"=x")
	}
	if err := trial.decideVariables(); err != nil {
		return []*fault.Error{fault.From(err)}
	}
	return nil
}

// warnOfPinned finds the operator's rules for PATH and LC_ALL that can have no effect.
func (p *plan) warnOfPinned() {
	profile := p.profile
	for _, rule := range profile.Allow {
		if name := rule.Pattern; !rule.BuiltIn && (name == "PATH" && len(profile.Path) > 0 && !profile.InheritPath || name == "LC_ALL" && profile.Locale != policy.Inherit) {
			p.warn(`take it out, or unpin it: write inherit_path = true, or locale = "inherit"`, "allow: %s is pinned, so the caller's never passes", name)
		}
	}
	if len(profile.Path) == 0 && slices.ContainsFunc(profile.Deny, func(rule policy.Rule) bool { return rule.Pattern == "PATH" }) {
		p.warn("give the profile a path", "deny: PATH has no effect, since the caller's is forwarded where no path applies")
	}
}

// isKeyAgent knows the variables that hold no secret themselves, but lead to something that uses one.
func isKeyAgent(name string) bool {
	return strings.HasSuffix(name, "_SOCK") && policy.LooksSecret(name, "") ||
		slices.Contains([]string{"GPG_AGENT_INFO", "KRB5CCNAME", "XAUTHORITY"}, name)
}

func yieldsToLCAll(name string) bool {
	category, ok := strings.CutPrefix(name, "LC_")
	return name == "LANG" || ok && slices.Contains(strings.Fields(localeCategories), category)
}

const localeCategories = "ADDRESS COLLATE CTYPE IDENTIFICATION MEASUREMENT MESSAGES MONETARY NAME NUMERIC PAPER TELEPHONE TIME"

// warnOfLocale finds the locale variables that the operator asked for, and that the pinned LC_ALL makes void.
func (p *plan) warnOfLocale() {
	if _, set := p.profile.Set["LC_ALL"]; set || p.profile.Locale == policy.Inherit {
		return
	}
	pinned := cmp.Or(p.profile.Locale, "C")
	void := func(key, name string) {
		p.warn(`choose the locale with locale = "C.UTF-8" or --locale; "inherit" pins none`, "%s: %s has no effect, since LC_ALL=%s overrides it", key, name, pinned)
	}
	for _, name := range slices.Sorted(maps.Keys(p.profile.Set)) {
		if yieldsToLCAll(name) && p.profile.Set[name].Text != pinned {
			void("set", name)
		}
	}
	for _, rule := range p.profile.Allow {
		if !rule.BuiltIn && (yieldsToLCAll(rule.Pattern) || rule.Pattern == "LC_*") {
			void("allow", rule.Pattern)
		}
	}
}
