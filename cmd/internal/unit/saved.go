package unit

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file tells whether a drop-in of `hermex unit` is what that command would write today.

const recordMark = "# Its flags are "

// record returns the line of the header that says how to write the drop-in again.
func (o *Options) record() string {
	words := []string{"--launcher", o.Launcher}
	for _, folder := range o.SearchPath {
		words = append(words, "--search-path", folder)
	}
	if o.User {
		words = append(words, "--user")
	}
	if o.WrappedOnly {
		words = append(words, "--wrapped-only")
	}
	words = append(words, o.Flags...)
	for i, w := range words {
		words[i] = quote(w)
	}
	return recordMark + strings.Join(words, " ")
}

func (o *Options) replay(record string) {
	words, _ := splitWords(record)
	for i := 0; i < len(words); i++ {
		switch w, more := words[i].text, i+1 < len(words); {
		case o.Flags == nil && more && w == "--launcher":
			i++
			o.Launcher = words[i].text
		case o.Flags == nil && more && w == "--search-path":
			i++
			o.SearchPath = append(o.SearchPath, words[i].text)
		case o.Flags == nil && w == "--wrapped-only":
			o.WrappedOnly = true
		default:
			o.Flags = append(o.Flags, w)
		}
	}
}

// guess takes the flags of a drop-in without a record from its main line, less those that hermex adds to one step.
func (o *Options) guess(saved []setting) {
	lines := assignments(saved, "Service", "ExecStart")
	if len(lines) == 0 {
		o.WrappedOnly, o.Launcher = len(stepsOf(saved)) == 0, "/usr/bin/hermex"
		if lines = stepsOf(saved); o.WrappedOnly {
			return
		}
	}
	commands, _ := parseCommands(lines[0]) // one that cannot be read makes the drop-in stale
	for _, c := range commands[:min(1, len(commands))] {
		o.Launcher, _ = withoutSpecifiers(c.program)
		for i, words := 1, c.arguments(); i < len(words) && words[i].text != "--"; i++ {
			switch text, _ := c.literal(words[i]); {
			case text == "--"+cli.ExecAs, text == "--leftovers" && i+1 < len(words) && words[i+1].text == "keep":
				i++
			case text != "--"+cli.ViaCredentials:
				o.Flags = append(o.Flags, text)
			}
		}
	}
}

// recall takes on the flags of a drop-in, and returns its settings.
func (o *Options) recall(t *tree, file string) (old []setting, recorded bool) {
	old = slices.DeleteFunc(slices.Clone(t.files[file]), func(line setting) bool { return !line.isFromHermex() })
	text, _ := readFile(t.root.Host(file)) // the tree has just read it
	_, record, recorded := strings.Cut(text, "\n"+recordMark)
	if record, _, _ = strings.Cut(record, "\n"); recorded {
		o.replay(strings.TrimSpace(record))
	} else {
		o.guess(old)
	}
	return old, recorded
}

// flagsOf names those of an earlier drop-in. Of their arguments, which may be values, it shows only the profiles.
func flagsOf(t *tree, file string) string {
	var o Options
	o.recall(t, file)
	var names []string
	for i, word := range o.Flags {
		if strings.HasPrefix(word, "--") && !strings.Contains(word, "=") || i > 0 && o.Flags[i-1] == "--profile" {
			names = append(names, cli.Printable(word))
		}
	}
	return cmp.Or(strings.Join(names, " "), "it has none")
}

func stepsOf(settings []setting) []setting {
	return slices.DeleteFunc(slices.Clone(settings), func(s setting) bool { return !s.isStep() || s.value == "" })
}

// essence leaves out those flags of the steps that depend on how a guess was made.
func essence(settings []setting, guessed bool) (lines []string) {
	for _, s := range settings {
		if flags, command, _ := strings.Cut(s.value, " -- "); guessed && s.isStep() {
			prefix, _, _ := strings.Cut(flags, "/")
			s.value = prefix + command
			for _, vital := range []string{"--" + cli.MaySignal, "--profile systemd", "--leftovers keep"} {
				if strings.Contains(flags, vital) {
					s.value += vital
				}
			}
		}
		lines = append(lines, s.key+"="+s.value)
	}
	return lines
}

// A Saved is an installed drop-in of `hermex unit`.
type Saved struct {
	Service, File string
	Profile       string
	Again         string // the command that writes it anew
	Stale         bool
	Err           error // why it cannot be
}

// SavedFor returns the drop-in that `hermex unit` has written for a service, or nil.
func SavedFor(name string, o Options) *Saved {
	s, err := load(name, &o)
	if err != nil {
		return nil
	}
	at := slices.IndexFunc(s.earlier, func(file string) bool {
		return !isGenerated(file) && slices.Contains(s.names, strings.TrimSuffix(filepath.Base(filepath.Dir(file)), ".d"))
	})
	if at < 0 {
		return nil
	}
	saved := &Saved{Service: s.names[0], File: s.earlier[at]}
	old, recorded := o.recall(s.tree, saved.File)
	if flags, _, err := parseFlags(o.Flags); err == nil {
		saved.Profile = strings.Join(flags.Profiles, "+")
	}
	saved.Again = "hermex unit " + strings.TrimPrefix(o.record(), recordMark) + " " + saved.Service
	if slices.Contains(o.Flags, "--set") || slices.Contains(o.Flags, "--untrusted") { // these hold values
		saved.Again = "hermex unit, with the flags that the drop-in has"
	}
	text, _, err := DropIn(name, o)
	saved.Err = err
	fresh, _ := parse(saved.File, text)
	saved.Stale = !slices.Equal(essence(old, !recorded), essence(fresh, !recorded))
	return saved
}

// Installed lists the services that have a file or drop-ins, each under its own name.
func Installed(o Options) []string {
	names := map[string]bool{}
	for entry := range o.tree.entries {
		if own, _ := o.tree.resolve(strings.TrimSuffix(entry, ".d")); filepath.Ext(own) == ".service" {
			names[own] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
