package manifest

import (
	"iter"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/bridge"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

func init() {
	bridge.Keys = keyNames
	bridge.Unmet = func(profile any, w way.Set) string { return profile.(*Profile).unmet(w) }
	bridge.Foreign = func(profile any, goos string) string { return profile.(*Profile).foreign(goos) }
	bridge.UsesBuiltIn = func(profile any, name string) bool { return slices.Contains(profile.(*Profile).builtIns, name) }
	bridge.Paths = func(profile any) []paths.Rule { return profile.(*Profile).paths }
	bridge.SecretFiles = func(manifest any) iter.Seq2[string, string] { return manifest.(*Manifest).secretFiles }
	bridge.Extend = func(manifest, profile any, keys map[string]any) (any, error) {
		p := profile.(*Profile)
		return manifest.(*Manifest).build(p.Name, p.merged, nil, &layer{flags: true, inCode: true}, keys)
	}
	bridge.Outlines = func(manifest any) iter.Seq[any] {
		return func(yield func(any) bool) {
			manifest.(*Manifest).outlines()(func(p *Profile) bool { return yield(p) })
		}
	}
}
