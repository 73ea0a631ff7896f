package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// survey works out what the child sees of the files, and the mounts for that.
func survey(c Checked, values source.Values) (f files, err error) {
	p, env := c.in.Profile, c.in.Environ
	watched := profile.WatchRules(p)
	if !profile.HasView(p) && watched == nil || !c.in.Way.Here {
		return f, nil
	}
	here, err := unix.Getwd()
	if err != nil && p.Dir == "" {
		return f, fault.New("start in a folder that exists, or name one with --dir", "cannot find the working directory: %v", err)
	}
	f.dir, f.sealed = cmp.Or(c.dir, here), p.Uses("sealed")
	site := paths.Site{
		Rules: profile.PathRules(p), Watched: watched, Workspace: cmp.Or(p.Dir, here), Sealed: f.sealed, Private: p.Uses("private"), Network: profile.HasNetwork(p), Args: c.args,
		Extras: append(ownPaths(c.in.Set), proxyPaths(c, values)...),
		Getenv: func(name string) string { return environ.Get(env, name) },
	}
	if profile.PrivateHome(p) != "" || slices.ContainsFunc(slices.Concat(site.Rules, watched), func(r paths.Rule) bool { return r.Pattern[0] == '~' }) {
		site.Homes = homes(env)
	}
	if profile.HasView(p) {
		if err := f.layOut(c, site); err != nil {
			return files{}, err
		}
		site.Watched = slices.Concat(watched, f.view.Watched())
	}
	if watched != nil && !c.in.Explain {
		f.changes, err = paths.Remember(site)
	}
	return f, err
}

func (f *files) layOut(c Checked, site paths.Site) (err error) {
	env := c.in.Environ
	if err := f.choosePrivate(c, &site); err != nil {
		return err
	}
	if c.record.Path != "" {
		site.Extras = append(site.Extras, paths.Extra{Path: c.record.Path, State: paths.Hidden, About: "the record of launches"})
	}
	site.Nested = profile.Nested(c.in.Profile)
	if site.Nested && os.Geteuid() != 0 { // only root can write there, and no /proc can be mounted anew while a part of this one is covered
		site.Rules = slices.DeleteFunc(slices.Clone(site.Rules), func(r paths.Rule) bool { return r.BuiltIn && r.Pattern == "/proc/sys" })
	}
	if c.scratch != "" {
		site.Extras = append(site.Extras, paths.Extra{Path: string(c.scratch), State: paths.Writable, About: "the scratch home"})
	} else if f.sealed && len(site.Homes) > 0 && site.State == "" {
		f.cache = chooseCache(env, site.Homes)
	}
	if f.cache.Folder != "" {
		site.Extras = append(site.Extras, paths.Extra{Path: f.cache.Folder, State: paths.Writable, About: "the package caches of profile sealed"})
	}
	if f.sealed {
		site.Keys = otherSecrets(c.in.Set, site.Extras)
	}
	if f.view, err = paths.Survey(site); err != nil {
		return err
	}
	if f.cache.Folder != "" && f.view.StateOf(f.cache.Folder).State != paths.Writable {
		f.cache = hold.Cache{} // it has become a link to a protected place
	}
	if f.sealed {
		f.redirect(env, site.Homes, c.args)
	}

	mayMount, locks := shield.Has(shield.SysAdmin), ""
	if site.Network {
		if !mayMount {
			f.mounts.Add(mounts.Join, "user", "")
		}
		f.mounts.Add(mounts.Join, "net", "")
		locks += mounts.OtherLinks
	}
	if f.sealed {
		locks += mounts.Keyrings
	}
	if !mayMount {
		f.mounts.Add(mounts.User, "", "")
	}
	f.mounts.Add(mounts.Begin, "", "")
	f.view.LayOut(&f.mounts)
	f.mounts.Add(mounts.Enter, f.dir, "")
	if site.Nested {
		f.mounts.Add(mounts.Share, "", "")
		f.moved, locks = f.view.Places(), locks+mounts.Nesting
		if files := profile.Unvouched(c.in.Manifest); slices.ContainsFunc(files, f.view.CouldReplace) {
			f.doubted = files[slices.IndexFunc(files, f.view.CouldReplace)]
		}
	}
	f.mounts.Add(mounts.Lock, "", locks)
	f.private.Preparations = f.view.Preparations()
	return nil
}

func (f *files) choosePrivate(c Checked, site *paths.Site) error {
	p, env := c.in.Profile, c.in.Environ
	name := profile.PrivateHome(p)
	if name == "" && !site.Private {
		return nil
	}
	if len(site.Homes) == 0 {
		return fault.New("set HOME for hermex", "the caller has no home for a private one to take the place of")
	}
	if site.State = ownFolder(env, site.Homes, "XDG_STATE_HOME", ".local/state", "hermex"); site.State == "" {
		return fault.New("set XDG_STATE_HOME to a folder that you can write to", "there is nowhere to keep a private home")
	}
	if site.State = paths.Real(site.State); name != "" {
		f.home, site.Home = site.Homes[0], filepath.Join(site.State, "homes", name)
	}
	site.Path, site.Temporary = childPath(p, env), c.in.Session.Folders()
	if set, given := p.Set["PATH"]; given {
		site.Path = filepath.SplitList(set.Text)
	}
	f.private = hold.Private{State: site.State, Home: site.Home}
	f.meetAgent(p, env)
	return nil
}
