package wrapper

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// decideVariables has the policy build the child's environment.
func (p *plan) decideVariables() error {
	rules := p.profile.Profile
	inherits := p.profile.InheritPath && len(rules.Path) > 0
	if inherits {
		rules.Path = slices.Clone(rules.Path)
		for _, dir := range filepath.SplitList(getenv(p.environ, "PATH")) {
			if !slices.Contains(rules.Path, dir) {
				rules.Path = append(rules.Path, dir)
			}
		}
	}
	outcome := policy.Decide(&rules, p.policyInput())
	p.Env, p.decisions = outcome.Env, outcome.Decisions
	if d := p.decision("PATH"); inherits && d != nil && !strings.HasPrefix(d.Rule, "set ") {
		d.Rule = "path, then the caller's by inherit_path"
	}
	if err := outcome.Err(); err != nil {
		return err
	}
	for name, path := range p.supply.paths {
		if strings.Contains(path, child.PID) {
			p.OwnPID = append(p.OwnPID, name)
		}
	}
	p.warnOfSkipped()
	p.warnOfUnredacted()
	return p.checkNeeds()
}

func (p *plan) policyInput() policy.Input {
	in := policy.Input{OS: runtime.GOOS, Environ: p.environ, Untrusted: p.req.Env, Dir: p.Dir, Brief: !p.explaining && p.logger == nil}
	if in.Supplied = p.supplied(); p.scratch != "" {
		if in.Supplied == nil {
			in.Supplied = map[string]policy.Value{}
		}
		home, temp := policy.Value{Text: p.scratch.Home(), Source: "scratch home"}, policy.Value{Text: p.scratch.Temp(), Source: "scratch home"}
		in.Supplied["HOME"], in.Supplied["TMPDIR"] = home, temp
		if runtime.GOOS == "windows" {
			in.Supplied["USERPROFILE"], in.Supplied["TEMP"], in.Supplied["TMP"] = home, temp, temp
		}
	}
	in.Supplied = p.withProxy(p.withCaches(in.Supplied))
	if p.profile.Context != nil {
		// What cannot be found stays empty, and the variable is left out.
		in.Context = policy.Context{Config: p.manifest.File, Workspace: p.Dir, ServiceName: p.profile.Name}
		if p.manifest.File != "" {
			in.Context.Home = filepath.Dir(p.manifest.File)
		}
		if p.Dir == "" {
			in.Context.Workspace, _ = os.Getwd()
		}
		in.Exe, _ = os.Executable()
		in.Time, in.Timeout = time.Now(), p.timeout
	}
	return in
}

// decision returns what was decided for a name as a rule spells it, or nil. Of several spellings it prefers one that passes.
func (p *plan) decision(name string) (found *policy.Decision) {
	folds := p.profile.IgnoreCase || runtime.GOOS == "windows"
	for i := range p.decisions {
		if d := &p.decisions[i]; d.Name == name || folds && strings.EqualFold(d.Name, name) {
			if found = d; d.Action != policy.Dropped {
				break
			}
		}
	}
	return found
}

func (p *plan) checkNeeds() error {
	if p.wraps() || p.pending() {
		return nil // the wrapper's caller or an env file may bring them
	}
	var unset []string
	for _, rule := range p.profile.Need {
		switch d := p.decision(rule.Pattern); {
		case d == nil && !slices.Contains(unset, rule.Pattern):
			unset = append(unset, rule.Pattern)
		case d != nil && d.Action == policy.Dropped:
			return fault.New("take it out of need, or change that rule", "profile %s needs %s, which is dropped: %s", p.profile.Name, rule.Pattern, d.Rule)
		}
	}
	if len(unset) > 0 {
		return fault.New("export it for hermex, or take it out of need", "profile %s needs what the caller has not set: %s", p.profile.Name, strings.Join(unset, ", "))
	}
	return nil
}

// warnOfSkipped tells a service's journal what a guard has taken out of a pattern. Nobody is there to run explain.
func (p *plan) warnOfSkipped() {
	if p.purpose != toExec {
		return
	}
	var skipped []string
	for _, d := range p.decisions {
		if d.Action == policy.Dropped && d.Hint == "--allow "+d.Name {
			skipped = append(skipped, d.Name)
		}
	}
	if len(skipped) > 0 && stderrIsJournal(getenv(p.environ, "JOURNAL_STREAM")) {
		slices.Sort(skipped)
		p.warn("", "profile %s drops %q, which allow matches but a guard skips; list the exact names in allow to pass them, or in deny to end this warning",
			p.profile.Name, strings.Join(skipped, " "))
	}
}

// getenv reads a name from an environment as the OS would.
func getenv(env []string, name string) string {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' &&
			(entry[:len(name)] == name || runtime.GOOS == "windows" && strings.EqualFold(entry[:len(name)], name)) {
			return entry[len(name)+1:]
		}
	}
	return ""
}
