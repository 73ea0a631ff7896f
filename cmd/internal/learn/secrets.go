package learn

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// Secrets is the value of --secrets: which of the variables that look secret the command may get.
type Secrets struct {
	all   bool
	names []string
}

// Set takes a boolean, or names with commas between them. Names add up, and limit an earlier true.
func (s *Secrets) Set(text string) error {
	if all, err := strconv.ParseBool(text); err == nil {
		*s = Secrets{all: all}
	} else {
		*s = Secrets{names: append(s.names, strings.Split(text, ",")...)}
	}
	return nil
}

// choose divides the secrets into those that the command is handed and those that are held back.
func (s *Secrets) choose(secrets []grant, program string) (handed, held []grant, err error) {
	if s.all && slices.Contains(secrets, grant{"allow", program}) {
		return nil, nil, cli.Errorf("write --secrets="+cli.Printable(program), "--secrets takes its names after an =")
	}
	for i, name := range s.names {
		if _, present := os.LookupEnv(name); !present {
			// The word is not repeated, because --secrets=$TOKEN puts a value there.
			return nil, nil, cli.Errorf("give names without $, as in --secrets=GITHUB_TOKEN,NPM_TOKEN",
				"--secrets: name %d is not a variable of your environment", i+1)
		}
	}
	for _, g := range secrets {
		named := slices.ContainsFunc(s.names, func(name string) bool {
			return name == g.value || runtime.GOOS == "windows" && strings.EqualFold(name, g.value)
		})
		if s.all || named {
			handed = append(handed, g)
		} else {
			held = append(held, g)
		}
	}
	return handed, held, nil
}
