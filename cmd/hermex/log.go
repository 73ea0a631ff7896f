package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// A recorded is one launch, put together from its lines. Each line fills in the fields that it has.
type recorded struct {
	Launch   string    `json:"launch"`
	Started  time.Time `json:"started"`
	Ended    time.Time `json:"ended,omitzero"`
	Profile  string    `json:"profile"`
	Program  string    `json:"program"`
	Command  string    `json:"command,omitempty"`
	Dir      string    `json:"dir"`
	Secrets  []string  `json:"secrets,omitempty"`
	Network  []string  `json:"network,omitzero"`
	Reached  []string  `json:"reached,omitempty"`
	Refused  []string  `json:"refused,omitempty"`
	Changed  []string  `json:"changed,omitempty"`
	Moved    []string  `json:"moved,omitempty"`
	Status   *int      `json:"status,omitempty"`
	Signal   string    `json:"signal,omitempty"`
	TimedOut bool      `json:"timed_out,omitempty"`
}

func logCommand() *cobra.Command {
	var last int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "log [flags] [FILE]",
		Short: "Show what the last launches with a record did",
		Long: `Show the last launches under a profile that has record: the program, the names of
its secrets, the hosts that it reached and was refused, the watched paths that
changed, and how it ended. Without a FILE, read those of record = true, which the
profiles of whole agents have.`,
		Example: `  hermex log
  hermex log -n 1 --json /var/log/agent.jsonl`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, files []string) error {
			if last < 1 {
				return cli.Errorf("leave it out for the default", "--last must be positive")
			}
			if len(files) == 0 {
				e, _ := cli.Explain(wrapper.Options{Keys: map[string]any{"record": true}}) // it names the folder even if no launch could start
				entries, _ := os.ReadDir(e.Record)                                         // there is none before the first launch
				for _, entry := range entries {
					files = append(files, filepath.Join(e.Record, entry.Name()))
				}
			}
			var launches []*recorded
			for _, file := range slices.Backward(files) {
				more, err := readRecord(cmd, file, last-len(launches))
				if err != nil {
					return cli.Errorf("name a file that the key record has written", "cannot read the record: %v", err)
				}
				if launches = slices.Concat(more, launches); len(launches) == last {
					break
				}
			}
			if asJSON {
				return printJSON(cmd, append([]*recorded{}, launches...))
			}
			printLaunches(cmd, launches)
			return nil
		},
	}
	cmd.Flags().IntVarP(&last, "last", "n", 10, "show the last `N` launches")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// readRecord keeps only the last launches, however long the file is.
func readRecord(cmd *cobra.Command, file string, last int) (launches []*recorded, err error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	byID, damaged, lines := map[string]*recorded{}, 0, bufio.NewScanner(f)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		var line struct {
			Launch, Event, Host string
			Time                time.Time
		}
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.Launch == "" {
			damaged++
			continue
		}
		if line.Event == "start" {
			byID[line.Launch] = &recorded{Started: line.Time}
			if launches = append(launches, byID[line.Launch]); len(launches) > last {
				delete(byID, launches[0].Launch)
				launches = launches[1:]
			}
		}
		switch r := byID[line.Launch]; {
		case r == nil:
		case line.Event == "reached":
			r.Reached = append(r.Reached, line.Host)
		case line.Event == "refused":
			r.Refused = append(r.Refused, line.Host)
		case json.Unmarshal(lines.Bytes(), r) != nil:
			damaged++
		case line.Event == "end":
			r.Ended = line.Time
		}
	}
	if damaged > 0 {
		cli.Warn(cmd.ErrOrStderr(), cli.Errorf("a crash can cut one short", "%s has lines that are no part of a record: %d", cli.Printable(file), damaged))
	}
	return launches, lines.Err()
}

func printLaunches(cmd *cobra.Command, launches []*recorded) {
	if len(launches) == 0 {
		fmt.Fprintln(cmd.OutOrStdout(), "No launch has been recorded. The profile key record does that, as in `hermex run --record true`.")
	}
	for _, r := range launches {
		head, rows := newTable(cmd), newTable(cmd)
		head.add(bold, r.Started.Local().Format(time.DateTime), fmt.Sprintf("%s under %s, in %s: %s", filepath.Base(r.Program), r.Profile, r.Dir, r.outcome()))
		head.print()
		add := func(c colour, label string, list ...string) {
			if text := strings.Join(list, ", "); text != "" {
				rows.add(c, "", label, text)
			}
		}
		add(plain, "command", r.Command)
		add(plain, "secrets", r.Secrets...)
		if r.Network == nil {
			add(plain, "reached", "any host, since the profile has no network")
		} else {
			add(plain, "reached", cmp.Or(strings.Join(r.Reached, ", "), "no host"))
		}
		add(red, "refused", r.Refused...)
		add(red, "changed", r.Changed...)
		add(red, "moved", r.Moved...)
		rows.print()
	}
}

func (r *recorded) outcome() string {
	lasted := r.Ended.Sub(r.Started)
	if lasted > 10*time.Second {
		lasted = lasted.Round(time.Second)
	}
	switch {
	case r.Ended.IsZero():
		return "it still runs, or hermex was killed"
	case r.TimedOut:
		return fmt.Sprint("it timed out after ", lasted)
	case r.Signal != "":
		return fmt.Sprint(r.Signal, " ended it after ", lasted)
	case r.Status == nil:
		return "it could not be started"
	}
	return fmt.Sprint("it ended with status ", *r.Status, " after ", lasted)
}
