package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

const (
	// clientPatience is how long an answer may take. The official SDKs give up after a minute.
	clientPatience   = 55 * time.Second
	defaultKillAfter = 5 * time.Second
)

// config is what the operator chose.
type config struct {
	flags       cli.Flags
	set         *pflag.FlagSet
	relativeDir bool // --dir depends on where the client has started the server

	maxTimeout    time.Duration
	budget        time.Duration // for a call's wait and its run together; 0 leaves the wait unbounded
	maxOutput     int
	maxConcurrent int
	execline, sh  bool

	enableJobs bool
	maxJobs    int
	maxJobTime time.Duration
}

func (c *config) addFlags(cmd *cobra.Command) {
	c.flags.AddPolicy(cmd)
	c.flags.AddProcess("dir", "kill-after", "home", "shield", "nested", "record", "runner", "limit")
	c.set = cmd.Flags()
	c.set.Lookup("dir").Usage = "work in `DIR`, which may start with ~; a call's cwd must lie inside it (default the working directory)"
	c.set.DurationVar(&c.maxTimeout, "max-timeout", clientPatience-defaultKillAfter, "end a call after `D` at the latest")
	c.set.IntVar(&c.maxOutput, "max-output", 64<<10, "keep `N` bytes of each output stream, from its start and its end")
	c.set.IntVar(&c.maxConcurrent, "max-concurrent", 8, "run `N` calls at a time; the others wait")
	c.set.BoolVar(&c.execline, "enable-execline", false, "offer execline scripts")
	c.set.BoolVar(&c.sh, "enable-sh", false, "offer shell scripts")
	c.set.BoolVar(&c.enableJobs, "enable-jobs", false, "offer jobs, which go on in the background or on a terminal")
	c.set.IntVar(&c.maxJobs, "max-jobs", 16, "run at most `N` jobs at a time")
	c.set.DurationVar(&c.maxJobTime, "max-job-time", 8*time.Hour, "end a job after `D` at the latest")
}

func (c *config) check() error {
	for flag, positive := range map[string]bool{
		"max-timeout": c.maxTimeout > 0, "max-output": c.maxOutput > 0, "max-concurrent": c.maxConcurrent > 0,
		"max-jobs": c.maxJobs > 0, "max-job-time": c.maxJobTime > 0,
	} {
		if !positive {
			return cli.Errorf("leave the flag out for its default", "--%s must be positive", flag)
		}
		if strings.HasPrefix(flag, "max-job") && c.set.Changed(flag) && !c.enableJobs {
			return cli.Errorf("add --enable-jobs", "--%s limits jobs, which are off", flag)
		}
	}
	return nil
}

// expandDir fills in a ~ in --dir. A client starts the server without a shell, so nothing else does.
func (c *config) expandDir() {
	dir := c.set.Lookup("dir").Value
	if home, err := os.UserHomeDir(); err == nil && startsAtHome(dir.String()) {
		_ = dir.Set(home + dir.String()[1:]) // it takes any text, and the last one counts
	}
	c.relativeDir = c.set.Changed("dir") && !filepath.IsAbs(dir.String())
}

// fitLimits lowers the time limits to what the client and the profile allow.
func (c *config) fitLimits(profile *manifest.Profile) {
	if !c.set.Changed("max-timeout") { // an operator who sets the limit knows the client
		// A command that ignores TERM takes kill_after more.
		c.budget = max(clientPatience-cmp.Or(profile.KillAfter, defaultKillAfter), clientPatience/2).Truncate(time.Second)
		c.maxTimeout = c.budget
	}
	c.maxTimeout = min(c.maxTimeout, cmp.Or(profile.Timeout, c.maxTimeout))
	c.maxJobTime = min(c.maxJobTime, cmp.Or(profile.Timeout, c.maxJobTime))
}
