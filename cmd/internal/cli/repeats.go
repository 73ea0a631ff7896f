package cli

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// slot names what one use of a flag sets, so that a later use with the same slot replaces it. It is "" where uses add up.
func slot(flag *pflag.Flag, word string) string {
	switch name, _, assigns := strings.Cut(word, "="); {
	case assigns && (flag.Name == "secret" || flag.Name == "limit"):
		return "--" + flag.Name + " " + Word(name)
	case flag.Value.Type() == "stringArray" || flag.Value.Type() == "func":
		return ""
	}
	return "--" + flag.Name
}

// WarnOfRepeats names each flag whose value a later use has replaced. The flags have parsed args already.
func WarnOfRepeats(flags *pflag.FlagSet, args []string) {
	last := map[string]string{}
	var replaced []string
	_ = flags.ParseAll(args, func(flag *pflag.Flag, word string) error {
		name := slot(flag, word)
		if earlier, given := last[name]; given && name != "" && earlier != word && !slices.Contains(replaced, name) && !mayBeStored(flag) {
			replaced = append(replaced, name)
		}
		last[name] = word
		return nil
	})
	for _, name := range replaced {
		hint := "give it once"
		if name == "--manifest" {
			hint = "put the profiles in one manifest, and repeat --profile to combine them"
		}
		Warn(os.Stderr, Errorf(hint, "%s is given more than once, and only the last counts", name))
	}
}

// mayBeStored reports whether a repeat may come from the drop-in of an earlier release, which kept each use of a key's flag.
func mayBeStored(flag *pflag.Flag) bool {
	_, isKey := flag.Value.(*keyFlag)
	return isKey && os.Getenv("SYSTEMD_EXEC_PID") == strconv.Itoa(os.Getpid())
}

// Execute runs the command that args name, after WarnOfRepeats.
func Execute(root *cobra.Command, args []string) error {
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if _, own, err := root.Find(args); err == nil && !cmd.DisableFlagParsing {
			WarnOfRepeats(cmd.Flags(), own)
		}
	}
	root.SetArgs(args)
	return root.Execute()
}
