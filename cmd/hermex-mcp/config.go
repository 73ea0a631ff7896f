package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// config is what the operator chose.
type config struct {
	flags         cli.Flags
	maxTimeout    time.Duration
	maxOutput     int
	maxConcurrent int
	execline, sh  bool
}

func (c *config) addFlags(cmd *cobra.Command) {
	c.flags.AddPolicy(cmd)
	c.flags.AddProcess("dir", "kill-after", "home", "shield", "runner", "limit")
	flags := cmd.Flags()
	flags.Lookup("dir").Usage = "work in `DIR`; a call's cwd must lie inside it (default the working directory)"
	flags.DurationVar(&c.maxTimeout, "max-timeout", time.Minute, "end a call after `D` at the latest")
	flags.IntVar(&c.maxOutput, "max-output", 64<<10, "keep `N` bytes of each output stream, from its start and its end")
	flags.IntVar(&c.maxConcurrent, "max-concurrent", 8, "run `N` calls at a time; the others wait")
	flags.BoolVar(&c.execline, "enable-execline", false, "offer execline scripts")
	flags.BoolVar(&c.sh, "enable-sh", false, "offer shell scripts")
}

// newTool fails now for what would fail every call, and logs what is withheld.
func newTool(ctx context.Context, c *config) (*tool, error) {
	if c.maxTimeout <= 0 || c.maxOutput <= 0 || c.maxConcurrent <= 0 {
		return nil, cli.Errorf("leave a flag out for its default", "--max-timeout, --max-output and --max-concurrent must be positive")
	}
	logger := cli.Logger()
	options, untrusted, err := c.flags.Options()
	if err != nil {
		return nil, err
	}
	if len(options.Profiles) == 0 {
		options.Profiles = []string{"agent"}
	}
	t := &tool{config: c, env: untrusted, serving: ctx, slots: make(chan struct{}, c.maxConcurrent)}
	if t.profile, err = options.Manifest.Resolve(options.Profiles, options.Keys); err != nil {
		return nil, err
	}
	if (c.sh || c.execline) && len(t.profile.Commands) > 0 {
		return nil, cli.Errorf("leave out --enable-sh and --enable-execline", "profile %s lists its commands, so it runs no script", t.profile.Name)
	}
	c.maxTimeout = min(c.maxTimeout, cmp.Or(t.profile.Timeout, c.maxTimeout))
	if t.dir, err = realFolder(cmp.Or(t.profile.Dir, ".")); err != nil {
		return nil, cli.Errorf("give --dir a folder that exists", "cannot work there: %v", err)
	}
	if options.Environ, err = wrapper.TakeEnviron(); err != nil {
		return nil, err
	}
	if t.wrapper, err = wrapper.Open(options); err != nil {
		return nil, err
	}
	e, err := t.wrapper.Explain(wrapper.Request{Env: untrusted})
	if err != nil {
		return nil, err
	}
	if t.wrapper, err = t.wrapper.Prefetch(ctx); err != nil {
		return nil, err
	}
	for _, warning := range e.Warnings {
		logger.Warn(warning.Message, "hint", warning.Hint)
	}
	var withheld []string
	for _, d := range e.Variables {
		if d.Action == policy.Dropped {
			withheld = append(withheld, d.Name)
		}
	}
	logger.Info("serving", "profile", e.Profile, "dir", t.dir, "shield", e.Shield, "withheld", strings.Join(withheld, " "))
	return t, nil
}

// realFolder returns the absolute path of a folder, with links resolved.
func realFolder(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err == nil && !filepath.IsAbs(path) {
		var here string
		if here, err = os.Getwd(); err == nil {
			path, err = filepath.EvalSymlinks(here + string(filepath.Separator) + path)
		}
	}
	if err == nil {
		_, err = os.Stat(path + string(filepath.Separator) + ".")
	}
	return path, err
}
