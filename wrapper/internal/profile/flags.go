package profile

import (
	"iter"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Flag is a profile key as a command line takes it.
type Flag struct {
	Key, Name, Short string
	Usage            string // with the argument's name in backquotes, as package flag has it
	Process          bool   // it shapes the child's process, not its environment
	Repeats          bool
	Bare             bool // it needs no argument, and then means "true"

	value func(words []string) (any, error) // nil passes the words on as they are
}

// Flags yields the keys that are also flags, in the order of the manual.
func Flags() iter.Seq[Flag] {
	return func(yield func(Flag) bool) {
		for i := range table {
			f := table[i].flag
			if f.Key, f.Name = table[i].name, table[i].flagName(); f.Usage != "" && !yield(f) || f.Key == "secrets" && !yield(hostsFlag) {
				return
			}
		}
	}
}

// Value turns the arguments of each use of the flag into the key's value for [Manifest.Resolve].
func (f Flag) Value(words []string) (any, error) {
	switch {
	case len(words) == 0:
		return nil, fault.Public(fault.New("leave the key out", "--%s has no argument", f.Name))
	case f.value != nil:
		value, err := f.value(words)
		return value, fault.Public(at("--"+f.Name, err))
	case f.Repeats:
		return words, nil
	}
	return last(words), nil
}

// absolute makes a path of the command line what a manifest would hold. What it cannot mend, the key's reader refuses.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil && path != "" {
		return abs
	}
	return path
}

func file(words []string) (any, error) { return absolute(last(words)), nil }

// fileOrHome leaves a ~ that the shell did not expand, since the key knows it.
func fileOrHome(path string) string {
	if strings.HasPrefix(path, "~/") {
		return path
	}
	return absolute(path)
}

func fileOfSecret(words []string) (any, error) { return fileOrHome(last(words)), nil }

func files(words []string) (any, error) {
	paths := make([]string, len(words))
	for i, word := range words {
		paths[i] = fileOrHome(word)
	}
	return paths, nil
}

// folders also takes a whole PATH in one word, as in --path "$PATH".
func folders(words []string) (any, error) {
	var dirs []string
	for _, word := range words {
		for dir := range strings.SplitSeq(word, string(filepath.ListSeparator)) {
			if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~") {
				dir = absolute(dir)
			}
			dirs = append(dirs, dir)
		}
	}
	return dirs, nil
}

func onOrOff(words []string) (any, error) {
	on, err := strconv.ParseBool(last(words))
	if err != nil {
		return nil, fault.New("give the flag alone, or with =false", "must be true or false")
	}
	return on, nil
}

func assignments(words []string) (any, error) {
	set := make(map[string]string, len(words))
	for _, word := range words {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			// The word is not repeated: it may be a value that lost its name.
			return nil, fault.New("write --set NAME=VALUE; --allow NAME takes the caller's value", "an entry has no =")
		}
		set[name] = value
	}
	return set, nil
}
