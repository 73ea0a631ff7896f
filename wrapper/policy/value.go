package policy

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// checkValue returns what is wrong with a value that no operator vouched for, or "".
func checkValue(name, value string) string {
	name = upper(name)
	switch {
	case strings.HasPrefix(value, "() {"):
		return "its value is a shell function"
	case name == "TZ" && !safeZone(value),
		(name == "TERM" || isLocaleName(name)) && (strings.ContainsAny(value, `/\%`) || strings.Contains(value, "..")):
		return "its value is a path"
	}
	return ""
}

func isLocaleName(name string) bool {
	return name == "LANG" || name == "LANGUAGE" || strings.HasPrefix(name, "LC_")
}

// safeZone accepts zone names, POSIX rules and the system's own zone files.
func safeZone(zone string) bool {
	zone = strings.TrimPrefix(zone, ":")
	if strings.Contains(zone, "..") {
		return false
	}
	return !strings.HasPrefix(zone, "/") || zone == "/etc/localtime" ||
		strings.HasPrefix(zone, "/usr/share/zoneinfo/") || strings.HasPrefix(zone, "/etc/zoneinfo/")
}

// expands reports whether make, which expands every variable that it uses, or a shell that is
// handed the value as text would run or look up a part of it. A plain $NAME counts, because a
// command substitution can be put together from several variables.
func expands(value string) bool {
	for i := range len(value) {
		var next byte
		if i+1 < len(value) {
			next = value[i+1]
		}
		switch c := value[i]; {
		case c == '`',
			c == '$' && (ascii.IsLetter(next) || strings.IndexByte("({[$_", next) >= 0),
			(c == '<' || c == '>') && next == '(':
			return true
		}
	}
	return false
}
