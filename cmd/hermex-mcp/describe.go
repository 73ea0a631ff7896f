package main

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A describer tells the model what this operator allows, so that it does not fight the profile.
type describer struct {
	workspace
	profile *manifest.Profile
	plan    *wrapper.Explanation
}

// description is that of exec. Its lists are bounded, since Claude Code cuts a description at 2,048 characters.
func (d describer) description(w *wrapper.Wrapper, c *config, p prompts) string {
	sentences := []string{
		"Run a command and return its exit code, standard output and standard error.",
		"Each call is a new process, so cd and export do not last.",
		describeShell(w, c.sh),
		d.leftovers(c.enableJobs),
	}
	if commands := d.profile.Commands; len(commands) > 0 {
		sentences = append(sentences, "Only these programs may start: "+strings.Join(commands, ", ")+".")
	}
	if len(p.editors) > 0 {
		sentences = append(sentences, "No editor opens: give git a message with -m.")
	}
	if d.profile.Home == "scratch" {
		sentences = append(sentences, "HOME is a new, empty folder for each call.")
	}
	sentences = append(sentences, d.network(), d.paths(), d.environment(), describeSettable(d.profile))
	return strings.Join(slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" }), " ")
}

func describeShell(w *wrapper.Wrapper, offered bool) string {
	find := func(program string) string {
		e, _ := w.Explain(wrapper.Request{Argv: []string{program}}) // a program that cannot start is left empty
		return e.Program
	}
	if !offered {
		return "There is no shell: argv is run as it is."
	}
	sh := find("sh")
	if sh == "" {
		return "There is no sh on PATH, so use argv."
	}
	if target, err := filepath.EvalSymlinks(sh); err == nil && filepath.Base(target) != filepath.Base(sh) {
		sh += " (" + filepath.Base(target) + ")"
	}
	if find("bash") == "" {
		return "The shell for sh is " + sh + ", and there is no bash."
	}
	return "The shell for sh is " + sh + `; for bash's syntax, use argv ["bash", "-c", SCRIPT].`
}

func (d describer) leftovers(enableJobs bool) string {
	text := "Anything that it leaves running gets a short time to finish, and is then ended."
	switch d.profile.Leftovers {
	case "wait":
		text = "The call lasts until all that it started has finished."
	case "keep":
		text = "Anything that it leaves running goes on, but can no longer write to its output."
	}
	if enableJobs {
		return text + " Set background for a server or a long build, and tty for a prompt or a REPL."
	}
	return text + " There is no terminal."
}

func (d describer) network() string {
	if d.plan.Network == nil {
		return ""
	}
	text := "It reaches only these hosts, and only the user can add one: " + cmp.Or(some(d.plan.Network, 120), "none") + ". All calls share a loopback, which is not the user's"
	if d.plan.Publish != nil {
		return text + "; the user reaches these ports of it: " + some(d.plan.Publish, 30) + "."
	}
	return text + "."
}

// paths names the paths that exist, those of the workspace and the operator's own first.
func (d describer) paths() string {
	rank := func(rule wrapper.PathRule) int {
		return slices.Index([]bool{cli.Within(d.dir, rule.Path), !rule.BuiltIn, cli.Within(d.home, rule.Path), true}, true)
	}
	var own []string
	byState := map[string][]string{}
	for _, rule := range slices.SortedStableFunc(slices.Values(d.plan.Paths), func(a, b wrapper.PathRule) int { return rank(a) - rank(b) }) {
		if rule.Own {
			own = append(own, d.shortPath(rule.Path))
		} else if rule.Exists && (d.plan.Home == "" || !rule.BuiltIn || rule.State == "writable" || cli.Within(d.dir, rule.Path)) {
			byState[rule.State] = append(byState[rule.State], d.shortPath(rule.Path))
		}
	}
	if writable := byState["writable"]; writable != nil {
		// The temporary folders come right after the workspace, so that a long list does not crowd them out.
		temporary := d.temporaryFolders()
		writable = slices.DeleteFunc(writable, func(path string) bool { return slices.Contains(temporary, path) })
		byState["writable"] = slices.Insert(writable, min(1, len(writable)), temporary...)
	}
	var sentences []string
	if own != nil {
		sentences = append(sentences, "Your own, writable and kept between calls: "+some(own, 90)+". The user's other files are not there, and toolchains are read-only.")
		if slices.Contains(own, "/tmp") {
			sentences = append(sentences, "/tmp is lost when this server ends.")
		}
	}
	for _, kind := range []struct {
		state, lead string
		room        int
	}{{"hidden", "Hidden, so their content is not the real one", 260}, {"read-only", "Read-only", 130}, {"writable", "Writable", 90}} {
		if paths := byState[kind.state]; paths != nil {
			sentences = append(sentences, kind.lead+": "+some(paths, kind.room)+".")
		}
	}
	if example := d.hiddenOnceMade(); example != "" {
		sentences = append(sentences, "A new file such as "+example+" is hidden too, and cannot be removed, from your next call on.")
	}
	if sentences == nil {
		return ""
	}
	return strings.Join(sentences, " ") + " That is on purpose, and no call can change it: if you need such a path, ask the user."
}

// temporaryFolders lists those that are writable, by a rule or for want of one.
func (d describer) temporaryFolders() []string {
	return slices.DeleteFunc([]string{"/tmp", "/var/tmp"}, func(folder string) bool {
		resolved, err := realFolder(folder)
		return err != nil || resolved != folder || folder == d.dir || cli.StateOf(d.plan.Paths, folder) != "writable"
	})
}

// hiddenOnceMade returns a name in the workspace that a rule is waiting for, or "".
func (d describer) hiddenOnceMade() string {
	if hidden, _ := d.profile.Keys()["hide"].([]string); slices.Contains(hidden, "**/.env.*") {
		return ".env.local"
	}
	for _, rule := range d.plan.Paths {
		if rule.State == "hidden" && !rule.BuiltIn && !rule.Exists && (!filepath.IsAbs(rule.Path) || cli.Within(d.dir, rule.Path)) {
			return d.shortPath(rule.Path)
		}
	}
	return ""
}

func (d describer) environment() string {
	secrets := slices.DeleteFunc(slices.Sorted(maps.Keys(d.profile.Secrets)), func(name string) bool { return !slices.Contains(variables(d.plan, policy.Set), name) })
	var plain []string
	for _, v := range d.plan.Variables {
		switch name := v.Name; {
		case v.Action != policy.Kept && v.Action != policy.Set, slices.Contains(d.plan.ProxyVariables, name), slices.Contains(secrets, name):
		case policy.LooksSecret(name, ""):
			secrets = append(secrets, name)
		default:
			plain = append(plain, name)
		}
	}
	text := "It gets only these variables, not the host's: " + some(plain, 300) + "."
	if len(secrets) == 0 {
		return text + " No secret is granted."
	}
	for i, name := range secrets {
		if d.profile.Secrets[name].AsFile {
			secrets[i] += " (the path of a file)"
		}
		if hosts := d.plan.Hosts[name]; hosts != nil {
			secrets[i] += " (a stand-in that works in HTTPS headers to " + some(hosts, 60) + ")"
		}
	}
	text += " It also gets these secrets, which you can use by name: " + some(secrets, 200) + "."
	if len(d.plan.Hosts) > 0 && d.plan.Home == "" {
		text += " A stand-in is new in each call, so never save it."
	}
	if len(d.plan.Hosts) > 0 {
		text += " It needs the variables for certificates and any proxy, which are set too."
	}
	if d.profile.Redact && len(d.plan.Hosts) < len(secrets) {
		text += " Output shows their values as [redacted:NAME], but the command has the real ones."
	}
	return text
}

func describeSettable(profile *manifest.Profile) string {
	var settable []string
	for _, rule := range profile.Settable {
		settable = append(settable, rule.Pattern)
	}
	switch {
	case len(settable) == 0:
		return "You may not set any variable with env."
	case slices.Contains(settable, "*"):
		return "You may set variables with env, but not PATH, HOME, proxies, CA files, what the operator has set, or what loads code (LD_*, NODE_OPTIONS, PYTHONPATH and the like)."
	}
	return "You may set these variables with env, and no others: " + some(settable, 200) + "."
}

// some lists as many words as fit in about that many bytes, and counts the rest.
func some(words []string, room int) string {
	for i, word := range words {
		if room -= len(word) + len(", "); room < 0 && i > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(words[:i], ", "), len(words)-i)
		}
	}
	return strings.Join(words, ", ")
}
