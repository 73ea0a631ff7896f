package fault

import (
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// Printable is for a terminal: a message can hold a name that the child or a server has chosen.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// ShellWord makes a path safe to paste into a shell.
func ShellWord(path string) string {
	switch {
	case ascii.MadeOf(path, "_-./:@+,"):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// List names the first of some items, and counts the rest.
func List(items []string, most int) string {
	if len(items) > most {
		return strings.Join(items[:most], ", ") + " and " + strconv.Itoa(len(items)-most) + " more"
	}
	return strings.Join(items, ", ")
}
