package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/stdio"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

const (
	// clientPatience is how long an answer may take. The official SDKs give up after a minute.
	clientPatience   = 55 * time.Second
	defaultKillAfter = 5 * time.Second
)

// A service is what the tools share.
type service struct {
	*config
	serving context.Context // the SDK waits for calls when it shuts down, and does not cancel them
	client  *stdio.Conn

	wrapper *wrapper.Wrapper
	profile *manifest.Profile
	plan    *wrapper.Explanation // of a call that has no command
	dir     string               // absolute, with links resolved
	home    string               // the caller's; may be empty
	env     map[string]string    // from --untrusted
	prompts prompts

	endSession func() error

	caveats []string      // what every result has to say about this server
	budget  time.Duration // for a call's wait and its run together; 0 leaves the wait unbounded
	slots   chan struct{}
	jobs    jobs
}

// newService fails now for what would fail every call, and logs what is withheld.
func newService(ctx context.Context, c *config) (*service, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	logger := cli.Logger() // before open clears the variable that tells of the journal
	s := &service{config: c, serving: ctx, slots: make(chan struct{}, c.maxConcurrent)}
	err := s.open()
	if err != nil {
		return nil, err
	}
	if s.plan, err = s.wrapper.Explain(wrapper.Request{Env: s.env}); err != nil {
		return nil, err
	}
	if s.wrapper, err = s.wrapper.Prefetch(ctx); err != nil {
		return nil, err
	}
	if s.wrapper, s.endSession, err = s.wrapper.Session(); err != nil {
		return nil, err
	}
	if s.jobs.wrapper, err = s.jobWrapper(); err != nil {
		return nil, errors.Join(err, s.endSession())
	}
	s.prompts = s.choosePrompts()
	warnings := s.plan.Warnings
	if warning := s.tooWide(); warning != nil {
		warnings, s.caveats = append(warnings, warning), []string{warning.Error()}
	}
	for _, warning := range warnings {
		logger.Warn(warning.Message, "hint", warning.Hint)
	}
	logger.Info("serving", "profile", s.plan.Profile, "dir", s.dir, "shield", s.plan.Shield, "withheld", strings.Join(s.variables(policy.Dropped), " "))
	return s, nil
}

// open resolves the profile, and takes this process's environment out of reach.
func (s *service) open() error {
	s.expandDir()
	options, untrusted, err := s.flags.Options()
	if err != nil {
		return err
	}
	s.env = untrusted
	if len(options.Profiles) == 0 {
		options.Profiles = []string{"agent"}
	}
	if s.profile, err = options.Manifest.Resolve(options.Profiles, options.Keys); err != nil {
		return err
	}
	if _, given := options.Keys["shield"]; !given && s.profile.Shield == "" && onlyAddOns(options) {
		options.Keys["shield"] = "auto"
	}
	if (s.sh || s.execline) && len(s.profile.Commands) > 0 {
		return cli.Errorf("leave out --enable-sh and --enable-execline", "profile %s lists its commands, so it runs no script", s.profile.Name)
	}
	if !s.set.Changed("max-timeout") { // an operator who sets the limit knows the client
		// A command that ignores TERM takes kill_after more.
		s.budget = max(clientPatience-cmp.Or(s.profile.KillAfter, defaultKillAfter), clientPatience/2).Truncate(time.Second)
		s.maxTimeout = s.budget
	}
	s.maxTimeout = min(s.maxTimeout, cmp.Or(s.profile.Timeout, s.maxTimeout))
	s.maxJobTime = min(s.maxJobTime, cmp.Or(s.profile.Timeout, s.maxJobTime))
	if s.dir, err = realFolder(cmp.Or(s.profile.Dir, ".")); err != nil {
		return cli.Errorf("give --dir a folder that exists", "cannot use the workspace: %v", err)
	}
	if home, err := os.UserHomeDir(); err == nil {
		s.home, _ = realFolder(home) // a home that is not there needs no warning
	}
	if options.Environ, err = wrapper.TakeEnviron(); err != nil {
		return err
	}
	s.wrapper, err = wrapper.Open(options)
	return err
}

// onlyAddOns reports whether the operator named only built-in profiles that say nothing about trust, such as go.
func onlyAddOns(options wrapper.Options) bool {
	return !slices.ContainsFunc(options.Profiles, func(name string) bool {
		return name == "strict" || name == "inherit" || slices.Contains(options.Manifest.Names(), name)
	})
}

// variables lists the names that met one of the fates.
func (s *service) variables(fates ...policy.Action) (names []string) {
	for _, d := range s.plan.Variables {
		if slices.Contains(fates, d.Action) {
			names = append(names, d.Name)
		}
	}
	return names
}
