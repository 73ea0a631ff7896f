package cli

import (
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/pflag"
)

// Words returns the policy and process flags that count, for a `hermex run` in any working directory.
func (f *Flags) Words() (words []string, err error) {
	if f.Manifest != "" {
		file, err := filepath.Abs(f.Manifest)
		if err != nil {
			return nil, err
		}
		words = append(words, "--manifest", file)
	}
	for _, name := range f.Profiles {
		words = append(words, "--profile", name)
	}
	f.flags.Visit(func(flag *pflag.Flag) {
		if k, ok := flag.Value.(*keyFlag); ok {
			for i, word := range k.list {
				name := slot(flag, word)
				if name == "" || !slices.ContainsFunc(k.list[i+1:], func(later string) bool { return slot(flag, later) == name }) {
					words = append(words, k.respell(word)...)
				}
			}
		}
	})
	for _, assignment := range f.untrusted {
		words = append(words, "--untrusted", assignment)
	}
	if f.Verbose {
		words = append(words, "--verbose")
	}
	return words, nil
}

// respell writes one use of the flag from the value that the key takes, in which a path is absolute.
func (k *keyFlag) respell(word string) (words []string) {
	flag := "--" + k.Name
	value, _ := k.Value([]string{word}) // a word that it refuses is passed on, and refused there
	switch v := value.(type) {
	case bool:
		if !v {
			flag += "=" + strconv.FormatBool(v)
		}
		return []string{flag}
	case string:
		word = v
	case []string:
		for _, item := range v {
			words = append(words, flag, item)
		}
		return words
	case map[string]any:
		for name, source := range v {
			table, _ := source.(map[string]any)
			for _, kind := range []string{"file", "env_file"} {
				if file, ok := table[kind].(string); ok {
					word = name + "=" + kind + ":" + file
				}
			}
		}
	}
	if k.Bare {
		return []string{flag + "=" + word}
	}
	return []string{flag, word}
}
