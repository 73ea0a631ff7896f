package plan

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

type variables struct {
	policy.Outcome
	ownPID []string
}

// decideVariables has the policy build the child's environment.
func decideVariables(c Checked, values source.Values, held hold.Held, files files, warnings *fault.Warnings) (v variables, err error) {
	p := c.in.Profile
	rules := p.Profile
	inherits := p.InheritPath && len(rules.Path) > 0
	if inherits {
		rules.Path = childPath(p, c.in.Environ)
	}
	fetched := values.Variables(held.Paths)
	supplied := maps.Clone(fetched)
	if profile.HasNetwork(p) {
		withoutProxies(&rules, supplied)
	}
	v.Outcome = policy.Decide(&rules, policyInput(c, supplied, files, held.Address))
	if d := Decision(p, v.Decisions, "PATH"); inherits && d != nil && d.Cause == policy.Pinned {
		d.Rule = "path, then the caller's by inherit_path"
	}
	if err := v.Err(); err != nil {
		return v, fault.OfRequest(err)
	}
	for _, name := range profile.SecretNames(p) {
		if environ.Get(v.Env, name) != fetched[name].Text {
			return v, c.in.About(name, fault.New("give the secret another name", "a scratch home or a context variable has that name"))
		}
		if strings.Contains(held.Paths[name], child.PID) {
			v.ownPID = append(v.ownPID, name)
		}
	}
	if source.WarnOfDoubts(values, warnings); p.Redact {
		source.WarnOfUnredacted(values, c.dir, warnings)
	}
	if c.in.Way.Stored || values.Pending() {
		return v, nil // the wrapper's caller or an env file may bring what need asks for
	}
	return v, checkNeeds(p, v.Decisions)
}

// childPath returns the folders of the child's PATH, unless the operator sets that variable.
func childPath(p *profile.Profile, env []string) []string {
	folders := slices.Clone(p.Path)
	if len(folders) == 0 || p.InheritPath {
		for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
			if !slices.Contains(folders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	return folders
}

// policyInput adds the variables of hermex's own to those that were fetched.
func policyInput(c Checked, supplied map[string]policy.Value, files files, proxyAddress string) policy.Input {
	p := c.in.Profile
	if c.scratch != "" {
		home, temp := policy.Value{Text: c.scratch.Home(), Source: "scratch home"}, policy.Value{Text: c.scratch.Temp(), Source: "scratch home"}
		supplied["HOME"], supplied["TMPDIR"] = home, temp
		if runtime.GOOS == "windows" {
			supplied["USERPROFILE"], supplied["TEMP"], supplied["TMP"] = home, temp, temp
		}
	}
	if files.home != "" {
		supplied["HOME"] = policy.Value{Text: files.home, Source: "private home"}
	}
	for name, text := range files.variables { // apart from any that the operator has seen to
		_, set := p.Set[name]
		_, given := supplied[name]
		named := func(rule policy.Rule) bool { return !rule.BuiltIn && rule.Pattern == name }
		if !set && !given && !slices.ContainsFunc(p.Allow, named) && !slices.ContainsFunc(p.Deny, named) {
			supplied[name] = policy.Value{Text: text, Source: "profile sealed"}
		}
	}
	for name, text := range proxyVariables(p, c.proxy.folder, proxyAddress) { // the operator's own are for the proxy: see proxySettings
		if mainPID(c.in) == 0 {
			supplied[name] = policy.Value{Text: text, Source: "the proxy for secrets with hosts"}
		}
	}
	in := policy.Input{
		OS: runtime.GOOS, Environ: c.in.Environ, Untrusted: c.in.Untrusted, Supplied: supplied, Dir: c.dir, Brief: !c.in.Explain && !c.in.Logged && !p.Uses("service"),
	}
	if p.Context != nil {
		// What cannot be found stays empty, and the variable is left out.
		in.Context = policy.Context{Config: c.in.Manifest.File, Workspace: cmp.Or(c.dir, c.here), ServiceName: p.Name}
		if c.in.Manifest.File != "" {
			in.Context.Home = filepath.Dir(c.in.Manifest.File)
		}
		in.Exe, _ = os.Executable()
		in.Time, in.Timeout = time.Now(), c.Timeout()
	}
	return in
}

// Decision returns what was decided for a name as a rule spells it, or nil. Of several spellings it prefers one that passes.
func Decision(p *profile.Profile, decisions []policy.Decision, name string) (found *policy.Decision) {
	folds := p.IgnoreCase || runtime.GOOS == "windows"
	for i := range decisions {
		if d := &decisions[i]; d.Name == name || folds && strings.EqualFold(d.Name, name) {
			if found = d; d.Action != policy.Dropped {
				break
			}
		}
	}
	return found
}

func checkNeeds(p *profile.Profile, decisions []policy.Decision) error {
	var unset []string
	for _, rule := range p.Need {
		switch d := Decision(p, decisions, rule.Pattern); {
		case d == nil && !slices.Contains(unset, rule.Pattern):
			unset = append(unset, rule.Pattern)
		case d != nil && d.Action == policy.Dropped:
			return fault.New("take it out of need, or change that rule", "profile %s needs %s, which is dropped: %s", p.Name, rule.Pattern, d.Rule)
		}
	}
	if len(unset) > 0 {
		return fault.New("export it for hermex, or take it out of need", "profile %s needs what the caller has not set: %s", p.Name, strings.Join(unset, ", "))
	}
	return nil
}
