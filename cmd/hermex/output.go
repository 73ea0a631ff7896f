package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// A colour is an SGR parameter.
type colour string

const (
	plain colour = ""
	bold  colour = "1"
	dim   colour = "2"
	red   colour = "31"
	green colour = "32"
	cyan  colour = "36"
)

// A table aligns columns and colours whole rows. tabwriter would count the colour codes as
// text, and let one long cell push every row across the screen.
type table struct {
	out      io.Writer
	coloured bool
	rows     [][]string
	colours  []colour
}

func newTable(cmd *cobra.Command) *table {
	out := cmd.OutOrStdout()
	f, ok := out.(*os.File)
	return &table{out: out, coloured: ok && isTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (t *table) add(c colour, cells ...string) {
	for i, cell := range cells {
		cells[i] = cli.Printable(cell)
	}
	t.rows, t.colours = append(t.rows, cells), append(t.colours, c)
}

func (t *table) print() {
	const widest = 40 // a longer cell overflows, in its own row only
	widths := map[int]int{}
	for _, row := range t.rows {
		for i, cell := range row {
			if width := utf8.RuneCountInString(cell); width <= widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for r, row := range t.rows {
		var line string
		for i, cell := range row {
			line += fmt.Sprintf("%-*s  ", widths[i], cell)
		}
		line = strings.TrimRight(line, " ")
		if t.coloured && t.colours[r] != plain {
			line = "\x1b[" + string(t.colours[r]) + "m" + line + "\x1b[0m"
		}
		fmt.Fprintln(t.out, line)
	}
}

// A problem is an error in JSON.
type problem struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func newProblem(err error) *problem {
	if err == nil {
		return nil
	}
	e := cli.AsError(err)
	return &problem{e.Message, e.Hint}
}

// problems is never nil, which JSON would show as null.
func problems(list []*wrapper.Error) []problem {
	converted := []problem{}
	for _, e := range list {
		converted = append(converted, problem{e.Message, e.Hint})
	}
	return converted
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func finding(found bool) error {
	if found {
		return cli.ErrFinding
	}
	return nil
}
