package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust [--revoke] [DIR]",
		Short: "Show what a project's hermex.toml grants, and trust it",
		Long: `Show what each profile of a project's hermex.toml grants, and let --profile find
them from now on. The file is in DIR (default the working directory), or above
it up to the top of the repository. The values of variables are hidden.

The trust is in this path and this content, with all that the file includes.
After any change it is refused again. If standard input is a terminal, hermex
asks first, and the exit status is 1 for a no.`,
		Example: `  hermex trust
  hermex trust --revoke ~/src/project`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") { // usually a shell variable that was not set
				return cli.Errorf("name one, or leave it out", "the folder's name is empty")
			}
			dir := cmp.Or(append(args, ".")...)
			if filepath.Base(dir) == "hermex.toml" {
				dir = filepath.Dir(dir)
			}
			if revoke {
				return revokeTrust(cmd.OutOrStdout(), dir)
			}
			return trust(cmd, dir)
		},
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the trust back")
	return cmd
}

func revokeTrust(out io.Writer, dir string) error {
	file, err := manifest.Loader{Workspace: dir}.Revoke()
	if file != "" {
		fmt.Fprintf(out, "%s is no longer trusted.\n", cli.Printable(file))
	} else if err == nil {
		fmt.Fprintln(out, "No hermex.toml is trusted there.")
	}
	return err
}

func trust(cmd *cobra.Command, dir string) error {
	// A misspelt folder must not stand for the project above it.
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return cli.Errorf("name the project's folder", "%s is not a folder", cli.Word(dir))
	}
	project, err := manifest.Loader{Workspace: dir}.Project()
	if err != nil {
		return err
	}
	if project == nil {
		return cli.Errorf("name the project's folder; `hermex init hermex.toml` writes a first one", "there is no hermex.toml in %s, or above it in its repository", cli.Word(dir))
	}
	out, file := cmd.OutOrStdout(), cli.Printable(project.Manifest().File)
	if _, err := io.WriteString(out, describeProject(project)); err != nil {
		return err
	}
	if project.Check() == nil {
		fmt.Fprintf(out, "%s is trusted already.\n", file)
		return nil
	}
	if isTerminalInput() && !confirm(cmd, "Trust "+file+"?") {
		fmt.Fprintln(out, "Nothing was recorded.")
		return cli.ErrFinding
	}
	if err := project.Trust(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%s is trusted until it changes.\n", file)
	return nil
}

func confirm(cmd *cobra.Command, question string) bool {
	fmt.Fprint(cmd.ErrOrStderr(), question, " [y/N] ")
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // the end of the input is a no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// describeProject shows each profile as it is written. Resolved, its own few lines would be lost among those of a built-in profile.
func describeProject(project *manifest.Project) string {
	var text strings.Builder
	m := project.Manifest()
	for _, file := range m.Files()[1:] {
		fmt.Fprintf(&text, "It includes %s.\n", cli.Printable(file))
	}
	for _, name := range append([]string{""}, m.Names()...) {
		keys := project.Declared(name)
		if name != "" {
			fmt.Fprintf(&text, "Profile %s:\n", name)
		} else if len(keys) > 0 {
			fmt.Fprintln(&text, "Every profile:")
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			describeKey(&text, key, keys[key])
		}
		used, _ := keys["use"].([]any)
		for _, other := range used {
			if summary := manifest.Summary(fmt.Sprint(other)); summary != "" {
				fmt.Fprintf(&text, "  # %s: %s\n", other, summary)
			}
		}
		secrets, _ := keys["secrets"].(map[string]any)
		if slices.ContainsFunc(slices.Collect(maps.Values(secrets)), hasCommand) {
			fmt.Fprintln(&text, "  # A secret's command runs as you, and the rules of this profile do not hold for it.")
		}
	}
	return text.String()
}

func hasCommand(source any) bool {
	table, _ := source.(map[string]any)
	return table["command"] != nil
}

// describeKey gives each value a line, and quotes all text that could pass for something else.
func describeKey(out io.Writer, key string, value any) {
	table, isTable := value.(map[string]any)
	if !isTable {
		fmt.Fprintf(out, "  %s = %s\n", key, describeValue(value))
	} else if len(table) == 0 {
		fmt.Fprintf(out, "  %s = {}\n", key)
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		shown := name
		if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
			shown = strconv.Quote(name)
		}
		describeKey(out, key+"."+shown, table[name])
	}
}

func describeValue(value any) string {
	var items []string
	switch v := value.(type) {
	case bool, int64, float64:
		return fmt.Sprint(v)
	case []string:
		for _, item := range v {
			items = append(items, describeValue(item))
		}
	case []any:
		for _, item := range v {
			items = append(items, describeValue(item))
		}
	default:
		return strconv.Quote(fmt.Sprint(v))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
