package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func explainCommand() *cobra.Command {
	var l *launcher
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [flags] [-- COMMAND [ARG...]]",
		Short: "Show what happens to each variable and path, and why",
		Long: `Show what run would do with each variable, inherited descriptor and path, by
which rule, and how to change it. With a COMMAND, also show which file would run.
Nothing starts, and no value is printed but PATH and the locale. To explain a
wrapper, give it to --manifest.

The exit status is 1 if run would refuse.`,
		Example: `  hermex explain -p agent
  hermex explain -m ~/bin/smartctl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := l.flags.Open()
			if err != nil {
				return err
			}
			req := l.request(args, w.Untrusted)
			if len(args) == 0 && req.Sh+req.Execline == "" {
				req.Argv = w.Options.Manifest.Command
			}
			e, refusal := w.ExplainExec(req)
			if asJSON {
				err = printJSON(cmd, struct {
					*wrapper.Explanation
					Warnings []problem `json:"warnings"`
					Error    *problem  `json:"error,omitempty"`
				}{e, problems(e.Warnings), newProblem(refusal)})
			} else {
				printExplanation(cmd, e, w.Options)
				cli.Warn(cmd.ErrOrStderr(), e.Warnings...)
				cli.Report(cmd.ErrOrStderr(), refusal)
			}
			return cmp.Or(err, finding(refusal != nil))
		},
	}
	l = newLauncher(cmd.Flags())
	l.flags.AddCompletion(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printExplanation(cmd *cobra.Command, e *wrapper.Explanation, options wrapper.Options) {
	head := newTable(cmd)
	head.add(plain, "manifest", cmp.Or(e.Manifest, "none"))
	head.add(plain, "profile", e.Profile)
	for _, name := range options.Profiles {
		if file, _ := filepath.Abs(options.Manifest.FileOf(name)); options.Manifest.FileOf(name) != "" && file != e.Manifest {
			head.add(plain, "", name+" is from "+file)
		}
	}
	head.add(plain, "PATH", cmp.Or(strings.Join(e.Path, string(filepath.ListSeparator)), "none"))
	head.add(plain, "LC_ALL", cmp.Or(e.Locale, "none"))
	head.add(plain, "shield", e.Shield)
	if e.Home != "" {
		head.add(plain, "home", e.Home+"; to empty it, remove that folder while no launch uses it")
	}
	if e.Network != nil {
		head.add(plain, "network", cmp.Or(strings.Join(e.Network, " "), "none"))
	}
	if e.Publish != nil {
		head.add(plain, "publish", strings.Join(e.Publish, " "))
	}
	if e.Nested {
		head.add(plain, "nested", "the child may make namespaces")
	}
	if e.Record != "" {
		head.add(plain, "record", e.Record)
	}
	if e.Program != "" {
		head.add(plain, "program", e.Program)
	}
	head.print()
	fmt.Fprintln(cmd.OutOrStdout())

	const absent policy.Action = "absent"
	list := foldProxy(e)
	for _, name := range e.Absent {
		list = append(list, policy.Decision{Name: name, Action: absent, Rule: "allowed, but the caller does not have it", Hint: "check the spelling"})
	}
	for _, d := range e.Descriptors {
		list = append(list, policy.Decision{Name: fmt.Sprint("descriptor ", d.Number), Action: d.Action, Rule: d.Rule, Hint: d.Hint})
	}
	// What reaches the child comes first: that is the short list.
	order := []policy.Action{policy.Refused, policy.Set, policy.Kept, absent, policy.Dropped}
	slices.SortStableFunc(list, func(a, b policy.Decision) int {
		return slices.Index(order, a.Action) - slices.Index(order, b.Action)
	})
	colours := map[policy.Action]colour{policy.Refused: red, policy.Set: cyan, policy.Kept: green, policy.Dropped: dim}
	rows := newTable(cmd)
	rows.add(bold, "ACTION", "NAME", "RULE", "TO CHANGE IT")
	for _, d := range list {
		rows.add(colours[d.Action], string(d.Action), d.Name, d.Rule, d.Hint)
	}
	rows.print()
	printPaths(cmd, e.Paths)
	if e.Watch != nil {
		fmt.Fprintln(cmd.OutOrStdout(), "\nWatched:", cli.Printable(strings.Join(e.Watch, " ")))
	}
}

// foldProxy returns a copy with one row for the proxy's variables, which would bury the secrets.
func foldProxy(e *wrapper.Explanation) []policy.Decision {
	list := slices.DeleteFunc(slices.Clone(e.Variables), func(d policy.Decision) bool {
		return d.Action == policy.Set && slices.Contains(e.ProxyVariables, d.Name)
	})
	if folded := len(e.Variables) - len(list); folded > 0 {
		first := map[bool]string{true: "HTTPS_PROXY", false: "SSL_CERT_FILE"}[e.Network == nil]
		list = append(list, policy.Decision{
			Name: fmt.Sprintf("%s and %d more", first, folded-1), Action: policy.Set, Rule: "set (the proxy for secrets with hosts); --json lists them",
		})
	}
	return list
}

// printPaths only counts the built-in paths that do not exist: there are hundreds.
func printPaths(cmd *cobra.Command, list []wrapper.PathRule) {
	if len(list) == 0 {
		return
	}
	colours := map[string]colour{"writable": green, "read-only": cyan, "hidden": plain}
	rows, missing := newTable(cmd), 0
	rows.add(plain)
	rows.add(bold, "STATE", "PATH", "RULE", "TO CHANGE IT")
	for _, p := range list {
		switch {
		case p.Own:
			rows.add(green, "own", p.Path, p.Rule)
		case p.Exists:
			rows.add(colours[p.State], p.State, p.Path, p.Rule, p.Hint)
		case p.BuiltIn:
			missing++
		default:
			rows.add(dim, "absent", p.Path, p.Rule, "check the spelling")
		}
	}
	rows.print()
	if missing > 0 {
		fmt.Fprintf(cmd.OutOrStdout(), "%d more built-in paths do not exist here; --json lists them.\n", missing)
	}
}
