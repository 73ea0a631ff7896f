package wrapper

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// sealedStores are programs whose keys and agents the profile sealed hides.
const sealedStores = "gh pass gpg secret-tool sops op aws gcloud az"

// closesCommand reports whether the profile hides a secret's command, a file that it names, or the store that it is known to read.
func (p *plan) closesCommand(s manifest.Source) bool {
	helper, err := p.helper(s)
	if err != nil {
		return true // that is reported as an error
	}
	command, _ := helper.plan(order{req: Request{Argv: s.Command}, purpose: toScript})
	// The outline of a manifest's profile lacks the paths that it inherits.
	profiles := []*manifest.Profile{p.profile}
	if whole, err := p.manifest.Resolve([]string{p.profile.Name}, nil); err == nil {
		profiles = append(profiles, whole)
	}
	return slices.ContainsFunc(profiles, func(profile *manifest.Profile) bool {
		w := *p.Wrapper
		w.profile = profile
		trial := &plan{Wrapper: &w, way: way.Keeper, order: order{environ: p.environ}}
		if cmp.Or(trial.chooseDir(), trial.chooseView()) != nil || trial.files.view == nil {
			return false
		}
		if trial.Sealed && slices.Contains(strings.Fields(sealedStores), filepath.Base(s.Command[0])) {
			return true
		}
		return slices.ContainsFunc(append([]string{command.Path}, s.Command[1:]...), func(word string) bool {
			return filepath.IsAbs(word) && trial.files.view.StateOf(word).State == paths.Hidden
		})
	})
}
