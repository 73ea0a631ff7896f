package profile

import (
	"cmp"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

func readHome(value any) (string, error) {
	text, _ := value.(string)
	name, named := strings.CutPrefix(text, "private:")
	switch {
	case !named:
		return readChoice("scratch", "private")(value)
	case name == "" || name[0] == '.' || len(name) > 100 || !ascii.MadeOf(name, "_-."):
		return "", fault.New("use up to 100 letters, digits, _, - and ., with no dot in front", "%s cannot name a private home", fault.Name(name))
	}
	return text, nil
}

// PrivateHome returns its name, or "" if the profile has none.
func PrivateHome(p *Profile) string {
	if kind, name, _ := strings.Cut(p.Home, ":"); kind == "private" {
		return cmp.Or(name, "default")
	}
	return ""
}
