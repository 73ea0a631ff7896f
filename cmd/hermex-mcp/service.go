package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A service is what is opened at the start.
type service struct {
	wrapper, jobWrapper *wrapper.Wrapper
	endSession          func() error

	profile   *manifest.Profile
	plan      *wrapper.Explanation // of a call that has no command
	env       map[string]string    // from --untrusted
	workspace workspace
	caveats   []string // what every result has to say about this server
}

// newService fails now for what would fail every call, and logs what is withheld.
func newService(ctx context.Context, c *config) (*service, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	logger := cli.Logger() // before open clears the variable that tells of the journal
	s := new(service)
	err := s.open(c)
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
	if s.jobWrapper, err = jobWrapper(s.wrapper, c.enableJobs, s.profile.Leftovers); err != nil {
		return nil, errors.Join(err, s.endSession())
	}
	warnings := s.plan.Warnings
	if warning := s.workspace.tooWide(s.profile.Dir != "" && !c.relativeDir); warning != nil {
		warnings, s.caveats = append(warnings, warning), []string{warning.Error()}
	}
	for _, warning := range warnings {
		logger.Warn(warning.Message, "hint", warning.Hint)
	}
	logger.Info("serving", "profile", s.plan.Profile, "dir", s.workspace.dir, "shield", s.plan.Shield, "withheld", strings.Join(variables(s.plan, policy.Dropped), " "))
	return s, nil
}

// open resolves the profile, and takes this process's environment out of reach.
func (s *service) open(c *config) error {
	c.expandDir()
	options, untrusted, err := c.flags.Options()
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
	if (c.sh || c.execline) && len(s.profile.Commands) > 0 {
		return cli.Errorf("leave out --enable-sh and --enable-execline", "profile %s lists its commands, so it runs no script", s.profile.Name)
	}
	c.fitLimits(s.profile)
	if s.workspace, err = findWorkspace(s.profile.Dir); err != nil {
		return err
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
func variables(plan *wrapper.Explanation, fates ...policy.Action) (names []string) {
	for _, d := range plan.Variables {
		if slices.Contains(fates, d.Action) {
			names = append(names, d.Name)
		}
	}
	return names
}
