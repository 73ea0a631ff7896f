package policy

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// An exception clears some names of a guard, for some values.
type exception struct {
	forms   []string // each is literal text, which may end in a shape such as <number>
	perWord bool     // the value is a list of options, and each must have one of the forms
	names   []string
}

type exceptions []exception

// readExceptions reads groups that each have "values:" or "words:" lines, and then names.
func readExceptions(list string) exceptions {
	var all exceptions
	for _, line := range listLines(list) {
		fields := strings.Fields(line)
		if fields[0] != "values:" && fields[0] != "words:" {
			last := &all[len(all)-1]
			last.names = append(last.names, fields...)
			continue
		}
		if len(all) == 0 || all[len(all)-1].names != nil {
			all = append(all, exception{perWord: fields[0] == "words:"})
		}
		last := &all[len(all)-1]
		last.forms = append(last.forms, fields[1:]...)
	}
	return all
}

func (all exceptions) cover(name, value string) bool {
	name = upper(name)
	return slices.ContainsFunc(all, func(e exception) bool {
		return slices.ContainsFunc(e.names, func(pattern string) bool { return wildcard.Match(pattern, name) }) && e.accepts(value)
	})
}

func (e *exception) accepts(value string) bool {
	fits := func(text string) bool {
		return slices.ContainsFunc(e.forms, func(form string) bool { return hasForm(text, form) })
	}
	if !e.perWord {
		return fits(value)
	}
	// Only a space separates options: a line break would start another command.
	for word := range strings.SplitSeq(value, " ") {
		if word != "" && !fits(word) {
			return false
		}
	}
	return true
}

func hasForm(text, form string) bool {
	literal, shape, _ := strings.Cut(form, "<")
	rest, ok := strings.CutPrefix(text, literal)
	return ok && hasShape(rest, strings.TrimSuffix(shape, ">"))
}

func hasShape(text, shape string) bool {
	const longestWord = 40
	switch shape {
	case "any":
		return true
	case "", "empty":
		return text == ""
	case "number":
		return isQuantity(text)
	case "word":
		return text != "" && len(text) <= longestWord && ascii.MadeOf(text, "_.+=-")
	case "list":
		return text != "" && ascii.MadeOf(text, "_.+=-,:/")
	case "name":
		return text != "" && text[0] != '-' && ascii.MadeOf(text, "_.+-/")
	case "path":
		return isPath(text)
	case "url":
		return hasPrefixFold(text, "https://") || hasPrefixFold(text, "http://")
	}
	return false
}

// isQuantity accepts a short number with an optional unit, such as 4096, 0.5 or 30min.
func isQuantity(text string) bool {
	unit := strings.TrimLeft(text, "0123456789.")
	digits := len(text) - len(unit)
	return 0 < digits && digits <= 10 && len(unit) <= 3 && ascii.MadeOf(unit, "")
}

// isPath accepts what starts like a path, or ends in a file's extension.
func isPath(text string) bool {
	if text == "" {
		return false
	}
	onDrive := len(text) > 2 && ascii.IsLetter(text[0]) && text[1] == ':' && (text[2] == '\\' || text[2] == '/')
	dot := strings.LastIndexByte(text, '.')
	hasExtension := dot > 0 && len(text)-dot > 2 && len(text)-dot <= 7 && ascii.MadeOf(text, `_.-/\`)
	return strings.IndexByte(`/\.~`, text[0]) >= 0 || onDrive || hasExtension
}
