package profile

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// The readers check what was written under a key, and convert it. No error repeats a value.

// readWord reads a string. An empty one switches a key off again in a profile that builds on another.
func readWord(check func(string) error) func(any) (string, error) {
	return func(value any) (string, error) { return readText(value, check) }
}

func readNames(check func(string) error) func(any) ([]string, error) {
	return func(value any) ([]string, error) { return readList(value, check) }
}

func readPath(value any) ([]string, error) {
	return readFilledList(value, checkFolder, "leave it out to forward the caller's PATH")
}

func readCommands(value any) ([]string, error) {
	return readFilledList(value, checkProgram, "leave it out to allow any program")
}

func readPatterns(value any) ([]policy.Rule, error) { return readRules(value, checkPattern) }

func readExactNames(value any) ([]policy.Rule, error) {
	return readRules(value, func(name string) error {
		err := checkPattern(name)
		if err == nil && strings.Contains(name, "*") {
			return fault.New("list the exact names; a pattern belongs in allow", "%q is a pattern", name)
		}
		return err
	})
}

func readRules(value any, check func(string) error) ([]policy.Rule, error) {
	patterns, err := readList(value, check)
	list := make([]policy.Rule, len(patterns))
	for i, pattern := range patterns {
		list[i].Pattern = pattern
	}
	return list, err
}

func readBool(value any) (bool, error) {
	on, ok := value.(bool)
	if !ok {
		return false, wrongType(value, "a boolean", "write true or false, without quotes")
	}
	return on, nil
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
	case []any:
		got = "a list"
	case map[string]any:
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

func readList(value any, check func(string) error) ([]string, error) {
	list, ok := value.([]any)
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
	if locale != policy.Inherit && (!ascii.MadeOf(locale, "_.-@") || len(locale) < 16 && distance(strings.ToLower(locale), policy.Inherit) <= 2) {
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

func readSet(value any) (values, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, wrongType(value, "a table", `write set = { NAME = "value" }`)
	}
	set := make(values, len(table))
	for _, name := range sortedKeys(table) {
		err := checkName(name)
		if err != nil {
			return nil, err
		}
		var text string
		switch v := table[name].(type) {
		case int64:
			text = strconv.FormatInt(v, 10)
		case bool:
			text = strconv.FormatBool(v)
		default:
			if text, err = readText(v, nil); err != nil {
				return nil, at(fault.Name(name), err)
			}
		}
		set[name] = policy.Value{Text: text}
	}
	return set, nil
}

func readContext(value any) (*policy.Context, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, wrongType(value, "a table", `write context = { prefix = "HERMEX" }`)
	}
	context := new(policy.Context)
	for _, key := range sortedKeys(table) {
		field, check := contextFields(context)[key], notEmpty
		if field == nil {
			return nil, unknownKey(key, sortedKeys(contextFields(context)))
		} else if key == "prefix" {
			check = checkPrefix
		}
		var err error
		if *field, err = readText(table[key], check); err != nil {
			return nil, at(key, err)
		}
	}
	return context, nil
}

func contextFields(c *policy.Context) map[string]*string {
	return map[string]*string{"prefix": &c.Prefix, "home": &c.Home, "config": &c.Config, "workspace": &c.Workspace, "service_name": &c.ServiceName}
}

func checkPrefix(prefix string) error {
	if prefix == "" || strings.HasSuffix(prefix, "_") || !ascii.MadeOf(prefix, "_") {
		return fault.New("use letters, digits and _; the _ after the prefix is added for you", "cannot start a variable's name")
	}
	return nil
}
