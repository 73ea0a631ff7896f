package adopt

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// needs lists what well-known servers use without naming it, and sealed takes away. The sign is a
// part of an argument or of a variable's name, and a server that has the variable in unless misses nothing.
var needs = []struct{ sign, unless, warning string }{
	{"AWS_PROFILE", "AWS_SHARED_CREDENTIALS_FILE", "it cannot read ~/.aws; if it needs that, add it to read_only in its profile"},
	{"kubernetes", "KUBECONFIG", "it cannot read ~/.kube; if it needs that, name the file in KUBECONFIG and adopt again"},
	{"server-memory", "MEMORY_FILE_PATH", "its memory lies beside its package, which is now read-only, or fetched anew into a cache with which the memory would be lost; move memory.jsonl to a folder of its own, name it in MEMORY_FILE_PATH and adopt again"},
	{"mcp-remote", "MCP_REMOTE_CONFIG_DIR", "it cannot open a browser or save a login; name ~/.mcp-auth in MCP_REMOTE_CONFIG_DIR and adopt again, and open the address in its log yourself"},
	{"playwright", "", browserWarning},
	{"puppeteer", "", browserWarning},
	{"chrome-devtools", "", browserWarning},
}

const browserWarning = "a browser that it starts has neither a display nor its own sandbox; if it needs those, use --skip"

// noteNeeds says what a server may miss, so that nothing goes without a word.
func noteNeeds(a *adoptee, p *places, whole *summary) {
	words := slices.Concat(a.command, a.arriving)
	for _, need := range needs {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, need.sign) }) && !slices.Contains(a.arriving, need.unless) {
			if a.private && need.sign == "mcp-remote" { // it can save a login in its own home
				need.warning = "it cannot open a browser; to log in, open the address in its log yourself"
			}
			a.note("%s", need.warning)
		}
	}
	cwd, _ := a.text("cwd")
	file := filepath.Join(cmp.Or(p.expandAll(cwd), a.project, p.store.project()), ".env")
	if isRegular(file) && !slices.Contains(a.keyFiles, file) && !slices.Contains(a.envFiles, file) && !a.keys.has("read_only", file) {
		whole.note("a server that works in %s cannot read the .env there; if one needs it, add the file to read_only in its profile", filepath.Dir(file))
	}
	if a.fresh && !a.private && cwd == "" && filepath.Base(p.store.named) == "claude_desktop_config.json" {
		whole.note("if this client starts a server in /, its log says that the workspace lies above the home; the profile holds all the same, and dir = \"FOLDER\" in it gives the server a folder to work and write in")
	}
}

var registryLine = regexp.MustCompile(`(?m)^\s*registry\s*=\s*"?([^\s"]+)`)

// keepRegistry tells npx where its packages come from, since sealed hides ~/.npmrc for the tokens in it.
func keepRegistry(a *adoptee, home string) {
	const name = "npm_config_registry"
	settings, err := os.ReadFile(filepath.Join(home, ".npmrc"))
	if err != nil || !a.fresh || toolchains[a.program()] != "node" || a.program() == "node" {
		return
	}
	own := slices.ContainsFunc(a.env, func(s setting) bool { return strings.EqualFold(s.name, name) })
	if m := registryLine.FindSubmatch(settings); m != nil && !own && !policy.LooksSecret(name, string(m[1])) {
		a.keys.sub("set")[name] = string(m[1])
		a.say("sets", []string{name + ", from ~/.npmrc"})
	}
	if strings.Contains(string(settings), "_auth") || strings.Contains(string(settings), ":registry") {
		a.note("it cannot read ~/.npmrc; if its package needs a login or a scope from there, add that file to read_only in its profile")
	}
}
