package source

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// parts are what a program prints once it has taken a secret value apart.
type parts struct {
	declared bool // the value is no guess, so a line of no known form counts as secret
	secret   []string
	ordinary bool // it also has a field that is no secret
}

// secretParts also reports whether the value is a document: lines of which some are ordinary, as in a key file in JSON.
func secretParts(value string, declared bool) (secret []string, isDocument bool) {
	p, value := parts{declared: declared}, strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	p.addValue(value)
	return p.secret, p.ordinary && len(p.secret) > 0 && strings.Contains(value, "\n")
}

func (p *parts) addValue(value string) {
	switch {
	case (strings.HasPrefix(value, "{") || strings.HasPrefix(value, "[")) && json.Valid([]byte(value)):
		var tree any
		decoder := json.NewDecoder(strings.NewReader(value))
		decoder.UseNumber()
		_ = decoder.Decode(&tree) // it is valid
		p.addJSON("", tree)
	case strings.Contains(value, "\n"):
		p.addLines(value)
	default:
		p.addPasswords(value)
	}
}

// addPasswords takes that of an address, and the secret-looking fields of a connection string.
func (p *parts) addPasswords(line string) {
	add := func(part string) {
		if part != "" {
			p.secret = append(p.secret, part)
		}
		if decoded, err := url.PathUnescape(part); err == nil && decoded != part {
			p.secret = append(p.secret, decoded)
		}
	}
	if _, rest, found := strings.Cut(line, "://"); found {
		_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
		add(password)
	}
	for pair := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&?", r) }) {
		if name, part, found := strings.Cut(pair, "="); found && policy.LooksSecret(name, part) {
			add(strings.Trim(part, `"'`))
		}
	}
}

func (p *parts) addJSON(name string, value any) {
	switch v := value.(type) {
	case string:
		if p.addField(name, v, `"`+name+`": "`+v+`"`, `"`+name+`":"`+v+`"`) {
			p.addValue(strings.TrimSpace(v))
		}
	case json.Number:
		p.addField(name, v.String(), `"`+name+`": `+v.String(), `"`+name+`":`+v.String())
	case []any:
		for _, item := range v {
			p.addJSON(name, item)
		}
	case map[string]any:
		for key, item := range v {
			p.addJSON(key, item)
		}
	}
}

// addField reports whether a field is secret. If its value is too short to be looked for, it is looked for with its name.
func (p *parts) addField(name, value string, withName ...string) bool {
	if value == "" || !isLikelySecret(name, value) && !mayBeKey(name, value) {
		p.ordinary = true
		return false
	}
	if p.secret = append(p.secret, value); len(value) < redact.MinLength && p.declared {
		p.secret = append(p.secret, withName...)
	}
	return true
}

// addLines reads what INI, YAML, TOML and env files have in common. The other lines, such as a key in PEM, stay together.
func (p *parts) addLines(text string) {
	var block []string
	endBlock := func() {
		if whole := strings.Join(block, "\n"); whole != "" && whole != text {
			p.secret = append(p.secret, whole)
		}
		block = nil
	}
	above := "" // the name under which the items of a list stand
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		rest := line
		for _, lead := range []string{"# ", "; ", "- ", "export "} {
			rest = strings.TrimPrefix(rest, lead)
		}
		name, value, isField := cutField(rest)
		switch {
		case isField:
			above = name
		case strings.Trim(line, "{}[](),;#-") == "" || isHeading(line):
			value = ""
		case strings.HasPrefix(line, "- "):
			name, value = above, rest
		case rest != line || !p.declared && strings.Contains(line, " ") && !strings.HasPrefix(line, "-----"):
			name, value = "", rest
		default:
			block = append(block, line)
			p.addPasswords(line)
			continue
		}
		endBlock()
		if value = unquoted(value); p.addField(name, value, line) {
			p.addPasswords(value)
			if decoded, err := strconv.Unquote(`"` + value + `"`); err == nil && decoded != value {
				p.secret = append(p.secret, decoded)
			}
		}
	}
	endBlock()
}

// cutField reads name=value and name: value. It does not take the last line of base64 for one.
func cutField(line string) (name, value string, ok bool) {
	i := strings.IndexAny(line, "=:")
	if i < 0 {
		return "", "", false
	}
	name, value = strings.Trim(line[:i], " \t\"'"), line[i+1:]
	isPadding := line[i] == '=' && strings.Trim(value, "=") == "" && len(line)%4 == 0 && !strings.Contains(name, "_")
	isLogin := line[i] == ':' && value != "" && value[0] != ' ' && value[0] != '\t'
	isRandom := len(name) >= redact.MinLength && ascii.MadeOf(name, "") && strings.ContainsAny(strings.TrimRight(name, digits), digits)
	return name, strings.TrimSpace(value), name != "" && ascii.MadeOf(name, "_.-") && !isPadding && !isLogin && !isRandom
}

func isHeading(line string) bool {
	return strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") && !mayBeKey("", line)
}

// unquoted takes off the quotes, a comment, and the sign with which YAML opens a block.
func unquoted(value string) string {
	if value == "" || strings.Trim(value, `|>+-{}[]"'`) == "" {
		return ""
	}
	if quote := value[:1]; quote == `"` || quote == "'" {
		inside := value[1:]
		if end := strings.LastIndex(inside, quote); end >= 0 {
			return inside[:end]
		}
		return inside
	}
	value, _, _ = strings.Cut(value, " # ")
	return strings.TrimSpace(value)
}

const digits = "0123456789"

// mayBeKey is for a field of a secret whose name says nothing. Settings are made of words, short numbers and addresses.
func mayBeKey(name, value string) bool {
	if strings.Contains(value, "://") {
		value = strings.ReplaceAll(value, "%40", "@")
	} else if len(value) >= redact.MinLength && !strings.Contains(value, " ") && strings.ContainsAny(value, "!#$%^&*") {
		return true
	}
	for run := range strings.FieldsFuncSeq(value, func(r rune) bool { return !ascii.IsAlphanumeric(r) }) {
		isID := strings.Trim(run, digits) == "" && strings.HasSuffix(strings.ToLower(name), "id")
		isLabel := run != value && len(run) < 2*redact.MinLength && !strings.ContainsFunc(run, func(r rune) bool { return !ascii.IsLower(r) })
		if len(run) >= redact.MinLength && !isID && !isLabel && !redact.IsWord(strings.ToLower(run)) {
			return true
		}
	}
	return false
}
