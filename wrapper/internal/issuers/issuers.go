// Package issuers knows how the tokens of well-known services start. The guards recognise a secret
// by that, and a stand-in keeps it.
package issuers

import (
	_ "embed" // the list
	"strconv"
	"strings"
)

// List is the text for [Parse].
//
//go:embed tokens.txt
var List string

// A Format is how one issuer's tokens start. A token also has an unbroken run of letters and
// digits, which tells it from a name such as sk-learn-experiments.
type Format struct {
	Prefix string
	Run    int
}

// Parse reads the list.
func Parse(list string) (formats []Format) {
	for line := range strings.Lines(list) {
		line, _, _ = strings.Cut(line, "#")
		for entry := range strings.FieldsSeq(line) {
			prefix, digits, _ := strings.Cut(entry, ":")
			run, _ := strconv.Atoi(digits) // a test reads the whole list
			formats = append(formats, Format{prefix, run})
		}
	}
	return formats
}

// Prefix returns the longest issuer's prefix that a value has, and after sk- a version such as api03- too.
func Prefix(value string) (prefix string) {
	for _, format := range Parse(List) {
		if len(format.Prefix) > len(prefix) && strings.HasPrefix(value, format.Prefix) {
			prefix = format.Prefix
		}
	}
	version, _, more := strings.Cut(value[len(prefix):], "-")
	number := strings.TrimLeft(version, "abcdefghijklmnopqrstuvwxyz")
	if strings.HasPrefix(prefix, "sk-") && more && len(version) <= len("admin01") && number != version && number != "" && strings.Trim(number, "0123456789") == "" {
		return prefix + version + "-"
	}
	return prefix
}
