package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A kind is the type of a parameter, in the words that an error uses for it.
type kind string

const (
	aString kind = "a string"
	aNumber kind = "a number that is not negative"
	aBool   kind = "true or false"
	aList   kind = "an array of strings"
	aTable  kind = "an object"
)

type parameter struct {
	name        string
	kind        kind
	description string
	required    bool
	off         bool   // it is not on offer,
	flag        string // because the operator has left out this flag
}

// parameters gives a tool both its schema and the check of its arguments.
type parameters []parameter

func (list parameters) schema() object {
	properties := object{}
	var required []string
	for _, p := range list.offered() {
		property := map[kind]object{
			aString: {"type": "string"},
			aNumber: {"type": "number"},
			aBool:   {"type": "boolean"},
			aList:   {"type": "array", "items": object{"type": "string"}},
			aTable:  {"type": "object", "additionalProperties": true},
		}[p.kind]
		property["description"], properties[p.name] = p.description, property
		if p.required {
			required = append(required, p.name)
		}
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if required != nil {
		schema["required"] = required
	}
	return schema
}

func (list parameters) offered() parameters {
	return slices.DeleteFunc(slices.Clone(list), func(p parameter) bool { return p.off })
}

// decode fills a struct from a call's arguments. A null counts as left out. No error repeats a value.
func (list parameters) decode(arguments json.RawMessage, into any) error {
	var given object
	if len(arguments) > 0 && decodeExactly(arguments, &given) != nil {
		return cli.Errorf(list.usage(), "the arguments are not a JSON object")
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		i := slices.IndexFunc(list, func(p parameter) bool { return p.name == name })
		switch value := given[name]; {
		case i < 0:
			return cli.Errorf(list.usage(), "there is no argument %s", cli.Word(name))
		case value == nil:
		case !list[i].kind.fits(value):
			return cli.Errorf(list[i].hint(value), "%s must be %s", name, list[i].kind)
		case list[i].off && value != "" && value != false:
			return cli.Errorf(list.usage(), "%s is off, since the operator has not given %s", name, list[i].flag)
		}
	}
	for _, p := range list {
		if p.required && given[p.name] == nil {
			return cli.Errorf(list.usage(), "%s is missing", p.name)
		}
	}
	if len(given) == 0 {
		return nil
	}
	if decodeExactly(arguments, into) != nil { // only a name that comes twice can still be of the wrong type
		return cli.Errorf("give each argument once", "an argument is repeated")
	}
	return nil
}

// hint is for a value of the wrong type.
func (p parameter) hint(value any) string {
	var inner any
	if text, isText := value.(string); isText && decodeExactly([]byte(text), &inner) == nil && p.kind.fits(inner) {
		return "pass it as JSON of that type, not as text that holds JSON"
	}
	meaning, _, _ := strings.Cut(strings.TrimSuffix(p.description, "."), ". ")
	return strings.ToLower(meaning[:1]) + meaning[1:]
}

// decodeExactly keeps a number as its text, since a float cannot hold a long id.
func decodeExactly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func (list parameters) usage() string {
	var names []string
	for _, p := range list.offered() {
		names = append(names, p.name)
	}
	if names == nil {
		return "this tool takes no arguments"
	}
	return "this tool takes " + strings.Join(names, ", ")
}

func (k kind) fits(value any) bool {
	switch v := value.(type) {
	case string:
		return k == aString
	case bool:
		return k == aBool
	case json.Number:
		number, err := v.Float64()
		return k == aNumber && err == nil && number >= 0
	case []any:
		return k == aList && !slices.ContainsFunc(v, func(element any) bool { return !aString.fits(element) })
	case object:
		return k == aTable
	}
	return false
}

// duration turns a number of seconds into a time of at most limit.
func duration(seconds float64, limit time.Duration) time.Duration {
	if seconds >= limit.Seconds() {
		return limit
	}
	return time.Duration(seconds * float64(time.Second))
}
