package unit

import (
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// auditSetUp looks at what concerns the whole drop-in, and no one step.
func auditSetUp(f *findings, s *service, o *Options, given *profile) {
	for _, file := range s.earlier {
		switch {
		case isGenerated(file) && !o.Declared:
			f.warn("take the service out of [services], or do without this drop-in", "`hermex services` wraps %s, and its drop-in takes the place of this one", s.title())
		case !isGenerated(file) && o.Declared:
			f.warn("put into the profile what you still need of that, and then delete the file",
				"[services] takes the place of %s, so its flags no longer apply: %s", cli.Printable(file), flagsOf(s.tree, file))
		case filepath.Base(file) != DropInName:
			f.warn("take it out of there, and save the new one as "+DropInName, "%s holds an earlier drop-in of hermex", cli.Printable(file))
		}
	}
	if s.switchesUser() && o.Root.closedToOthers(o.Launcher, 0o001) {
		f.doom("let that user run it and enter the folders above it, or name another hermex with --launcher", "the service's user may be unable to run %s", cli.Printable(o.Launcher))
	}
	for _, file := range given.files() {
		if s.switchesUser() && o.Root.closedToOthers(file, 0o004) {
			f.doom("let that user read it and enter the folders above it", "the service's user may be unable to read the manifest %s", cli.Printable(file))
		}
	}
	if given.unnamed && given.name == "strict" && len(given.others) > 0 {
		f.warn("choose one with -p, or say -p strict", "no profile is named, so the service gets none of the manifest's: %s", cli.Printable(strings.Join(given.others, " ")))
	}
	for _, key := range []string{"AppArmorProfile", "SELinuxContext", "SmackProcessLabel"} {
		if s.has(key) {
			f.warn("let that policy start hermex and the service's programs", "%s= now applies to hermex first", key)
		}
	}
	for i, flag := range o.Flags[:max(len(o.Flags)-1, 0)] {
		if name, value, _ := strings.Cut(o.Flags[i+1], "="); (flag == "--set" || flag == "--untrusted") && policy.LooksSecret(name, value) {
			f.warn("use --secret, which stores only its source", "the drop-in holds the value of %s, which looks like a secret", cli.Word(name))
		}
	}
}
