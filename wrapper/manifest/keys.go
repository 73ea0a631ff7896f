package manifest

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

var profileKeys = []string{
	"use", "path", "require", "allow", "deny", "set", "settable", "locale", "ignore_case", "commands", "context",
	"dir", "keep_fd", "stdin_file", "stdin_credential", "timeout", "kill_after", "ignore_signal",
	"inhibit", "home", "shield", "runner", "limit",
}

var contextKeys = []string{"prefix", "home", "config", "workspace", "service_name"}

var errUnknownKey = errors.New("unknown key")

// readKey checks one key of a profile and converts its value. No error repeats a value.
func readKey(key string, value any) (any, error) {
	switch key {
	case "use":
		return readList(value, notEmpty)
	case "path":
		return readFilledList(value, checkFolder, "leave it out to forward the caller's PATH")
	case "require":
		return readList(value, checkProgram)
	case "commands":
		return readFilledList(value, checkProgram, "leave it out to allow any program")
	case "allow", "deny", "settable":
		return readList(value, checkPattern)
	case "set":
		return readSet(value)
	case "locale":
		return readText(value, checkLocale)
	case "ignore_case":
		if _, ok := value.(bool); !ok {
			return nil, wrongType(value, "a boolean", "write true or false, without quotes")
		}
		return value, nil
	case "context":
		return readContext(value)
	}
	return readProcessKey(key, value)
}

func wrongType(value any, want, hint string) error {
	var got string
	switch value.(type) {
	case string:
		got = "a string"
	case int64:
		got = "an integer"
	case float64:
		got = "a fraction"
	case bool:
		got = "a boolean"
	case []any, []string:
		got = "a list"
	case map[string]any, map[string]string:
		got = "a table"
	case []map[string]any:
		got = "a list of tables"
	default:
		got = "a date or another type"
	}
	return fault.New(hint, "must be %s, not %s", want, got)
}

func readText(value any, check func(string) error) (string, error) {
	text, ok := value.(string)
	switch {
	case !ok:
		return "", wrongType(value, "a string", "write one value, in quotes")
	case strings.Contains(text, "\x00"):
		return "", fault.New("take it out: the OS cannot pass it on", "holds a NUL character")
	case check != nil:
		return text, check(text)
	}
	return text, nil
}

// items accepts a list as TOML gives it, or as Go code does.
func items(value any) ([]any, bool) {
	texts, ok := value.([]string)
	if !ok {
		list, ok := value.([]any)
		return list, ok
	}
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list, true
}

// entries accepts a table as TOML gives it, or as Go code does.
func entries(value any) (map[string]any, bool) {
	texts, ok := value.(map[string]string)
	if !ok {
		table, ok := value.(map[string]any)
		return table, ok
	}
	table := make(map[string]any, len(texts))
	for key, text := range texts {
		table[key] = text
	}
	return table, true
}

func readList(value any, check func(string) error) ([]string, error) {
	list, ok := items(value)
	if !ok {
		return nil, wrongType(value, "a list", `write each entry in quotes, inside brackets: ["first", "second"]`)
	}
	texts := make([]string, len(list))
	for i, item := range list {
		var err error
		if texts[i], err = readText(item, check); err != nil {
			if len(list) > 1 {
				err = at("entry "+strconv.Itoa(i+1), err)
			}
			return nil, err
		}
	}
	return texts, nil
}

// readFilledList is for keys whose empty list could be read as "none" or as "any".
func readFilledList(value any, check func(string) error, hint string) ([]string, error) {
	list, err := readList(value, check)
	if err == nil && len(list) == 0 {
		err = fault.New(hint, "the list is empty")
	}
	return list, err
}

func readCommand(value any) ([]string, error) {
	command, err := readFilledList(value, nil, "name the program first, then its arguments")
	if err == nil {
		err = notEmpty(command[0])
	}
	return command, err
}

func notEmpty(text string) error {
	if text == "" {
		return fault.New("fill it in or take it out", "is empty")
	}
	return nil
}

// checkLocale catches a misspelt "inherit", which would otherwise become LC_ALL and quietly mean C.
func checkLocale(locale string) error {
	foreign := func(r rune) bool { return !isWord(r) && !strings.ContainsRune(".-@", r) }
	if locale != policy.Inherit && (strings.ContainsFunc(locale, foreign) || len(locale) < 16 && distance(strings.ToLower(locale), policy.Inherit) <= 2) {
		return fault.New(`write "inherit", or a locale such as "C.UTF-8"`, "%s is not a locale", fault.Name(locale))
	}
	return notEmpty(locale)
}

func checkFolder(dir string) error {
	switch {
	case dir == "":
		return fault.New("take it out: an empty PATH entry means the working directory", "is empty")
	case strings.ContainsRune(dir, filepath.ListSeparator):
		return fault.New("give each folder an entry of its own", "%q holds the list separator %q", dir, filepath.ListSeparator)
	}
	return checkAbsolute(dir)
}

func checkAbsolute(path string) error {
	if path != "" && !filepath.IsAbs(path) {
		return fault.New("write the full path; ~ and $NAME are not expanded", "%q is not an absolute path", path)
	}
	return nil
}

func checkProgram(name string) error {
	if name != "" && filepath.Base(name) != name {
		return checkAbsolute(name)
	}
	return notEmpty(name)
}

func checkName(name string) error {
	if strings.ContainsAny(name, "=\x00") {
		return fault.New("give only the name here; a value belongs in set", "%s holds = or NUL, which no variable's name can", fault.Name(name))
	}
	if name == "" {
		return fault.New("fill it in or take it out", "a variable's name is empty")
	}
	return nil
}

// checkPattern also catches rules that would silently match nothing, which for deny would be a leak.
func checkPattern(pattern string) error {
	if err := checkName(pattern); err != nil {
		return err
	}
	if strings.ContainsAny(pattern, ", \t\n?[") || pattern[0] == '$' {
		return fault.New("give each name an entry of its own, without $; the only wildcard is *", "%q is not a name or a pattern", pattern)
	}
	return nil
}

func readSet(value any) (map[string]string, error) {
	table, ok := entries(value)
	if !ok {
		return nil, wrongType(value, "a table", `write set = { NAME = "value" }`)
	}
	set := make(map[string]string, len(table))
	for _, name := range sortedKeys(table) {
		err := checkName(name)
		if err != nil {
			return nil, err
		}
		switch v := table[name].(type) {
		case int64:
			set[name] = strconv.FormatInt(v, 10)
		case bool:
			set[name] = strconv.FormatBool(v)
		default:
			if set[name], err = readText(v, nil); err != nil {
				return nil, at(fault.Name(name), err)
			}
		}
	}
	return set, nil
}

func readContext(value any) (map[string]string, error) {
	table, ok := entries(value)
	if !ok {
		return nil, wrongType(value, "a table", `write context = { prefix = "HERMEX" }`)
	}
	context := make(map[string]string, len(table))
	for _, key := range sortedKeys(table) {
		check := notEmpty
		switch key {
		case "prefix":
			check = checkPrefix
		case "home", "config", "workspace", "service_name":
		default:
			return nil, unknownKey(key, contextKeys)
		}
		var err error
		if context[key], err = readText(table[key], check); err != nil {
			return nil, at(key, err)
		}
	}
	return context, nil
}

func checkPrefix(prefix string) error {
	if prefix == "" || strings.HasSuffix(prefix, "_") || strings.ContainsFunc(prefix, func(r rune) bool { return !isWord(r) }) {
		return fault.New("use letters, digits and _; the _ after the prefix is added for you", "cannot start a variable's name")
	}
	return nil
}
