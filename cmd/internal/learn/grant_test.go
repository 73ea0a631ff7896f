package learn

import (
	"slices"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func TestABuiltInWhoseNameIsTakenIsNotProposed(t *testing.T) {
	needed := []grant{{"allow", "CARGO_HOME"}, {"allow", "TERM"}}
	if got := withBuiltIns(needed, nil, nil); !slices.Equal(got, []grant{{"use", "rust"}, {"use", "terminal"}}) {
		t.Errorf("with no name taken: %v", got)
	}
	if got := withBuiltIns(needed, nil, []string{"rust"}); !slices.Equal(got, []grant{{"allow", "CARGO_HOME"}, {"use", "terminal"}}) {
		t.Errorf("with rust taken: %v", got)
	}
}

func TestALocaleThatAFlagGivesStays(t *testing.T) {
	t.Setenv("PATH", "")
	e := &wrapper.Explanation{Variables: []policy.Decision{{Name: "LC_ALL", Action: policy.Set}}}
	for _, given := range []bool{false, true} {
		if grants, _ := candidates(e, given); slices.Contains(grants, unpinLocale) == given {
			t.Errorf("given is %v: %v", given, grants)
		}
	}
}
