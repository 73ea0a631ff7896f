package services

import (
	"cmp"
	"context"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

// Status compares the manifest, what has been applied, what systemd has loaded and what runs. A manifest that cannot be read is among its Errors.
func Status(ctx context.Context, s System) (r Report, err error) {
	applied, err := readState(s.Root)
	if err != nil {
		return r, err
	}
	o := s.units(ctx)
	r.Services = s.summarize(applied, s.generated(applied))
	launcher, _ := s.Root.Launcher() // without one, each service is broken and says why
	if next, err := s.declared(applied, cmp.Or(applied.Launcher, launcher), o); err != nil {
		r.Errors = append(r.Errors, cli.AsError(err))
	} else {
		checked := next.check(o)
		r.Services = compare(r.Services, applied, next, checked)
		r.warn(next.warnings...)
		for _, d := range checked { // a unit can change with no apply
			r.warn(d.warnings...)
		}
	}
	declared := map[string]bool{}
	for _, line := range r.Services {
		declared[line.Name] = line.State != NeedsApply
	}
	for _, name := range unit.Installed(o) {
		if declared[name] {
			continue
		}
		if saved := unit.SavedFor(name, o); saved != nil {
			r.Services = append(r.Services, describe(saved))
		} else if variables := unit.Exposed(name, o); len(variables) > 0 {
			r.Unwrapped = append(r.Unwrapped, Exposure{name, variables})
		}
	}
	slices.SortStableFunc(r.Services, func(a, b Service) int { return cmp.Compare(a.Name, b.Name) })
	return r, s.findRestarts(ctx, r.Services)
}

// compare takes a line for each applied service, in their order.
func compare(list []Service, applied state, next *declaration, checked []dropIn) []Service {
	at := map[string]int{}
	for i, e := range applied.Services {
		at[e.Name] = i
	}
	declared := map[string]bool{}
	for _, e := range next.Services {
		declared[e.Name] = true
		if i, known := at[e.Name]; !known {
			at[e.Name], list = len(list), append(list, Service{Name: e.Name, Profile: e.Profile, Source: "services"})
			list[len(list)-1].waits("it is declared, and not yet wrapped")
		} else if applied.Services[i] != e && list[i].State != Broken {
			list[i].waits("its declaration or its profile has changed")
		} else if applied.Services[i] != e {
			list[i].Hint = "its declaration has changed since, so run `hermex services apply`"
		}
	}
	for i, e := range applied.Services {
		if !declared[e.Name] {
			list[i].waits("it is wrapped, and no longer declared")
		}
	}
	for _, d := range checked {
		if line := &list[at[d.Name]]; d.err != nil && line.State != Broken {
			line.broken(d.err, "")
		}
	}
	return list
}

func describe(saved *unit.Saved) Service {
	line := Service{Name: saved.Service, Profile: saved.Profile, Source: "unit", State: Current}
	if saved.Err != nil {
		line.broken(saved.Err, "; systemd runs the commands that "+saved.File+" has")
	} else if saved.Stale {
		line.State, line.Reason = Stale, saved.File+" is not what `hermex unit` writes today"
		line.Hint = "declare the service in [services], or replace that file with the output of " + saved.Again
	}
	return line
}
