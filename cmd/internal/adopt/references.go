package adopt

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

var (
	// placeholder matches what a client fills in: ${NAME}, ${NAME:-default}, ${env:NAME}, ${input:id}, Continue's ${{ secrets.NAME }} and the like.
	placeholder = regexp.MustCompile(`\$\{[A-Za-z_/][^}]*\}|\$\{\{[^}]+\}\}`)

	bareReference    = regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	windowsReference = regexp.MustCompile(`%([A-Za-z_]\w*)%`)
	// plainReference matches the $NAME and %NAME% that no one would take for a part of a password.
	plainReference = regexp.MustCompile(`(^|[\s=:/])(?:\$([A-Z_][A-Z0-9_]{2,})|%([A-Z_][A-Z0-9_]{2,})%)($|[\s:/@&])`)
)

// fillsInBareNames knows the files of Gemini CLI, of its forks and of Copilot CLI. VS Code has a settings.json too.
func fillsInBareNames(config string) bool {
	name, folder := filepath.Base(config), filepath.Base(filepath.Dir(config))
	return name == "mcp-config.json" || name == "gemini-extension.json" || name == "settings.json" && folder != "User" && folder != ".vscode"
}

// spellOutReferences turns each $NAME that such a client fills in into ${NAME}, for adopt's own reading. The entry keeps its spelling.
func spellOutReferences(a *adoptee) {
	spellOut := func(text string) string {
		if runtime.GOOS == "windows" {
			text = windowsReference.ReplaceAllString(text, "$${$1}")
		}
		return bareReference.ReplaceAllString(strings.ReplaceAll(text, `\$`, `$_`), "$${$1}") // the client also takes that backslash out
	}
	for i, s := range a.env {
		if a.env[i].value = spellOut(s.value); a.env[i] != s && policy.LooksSecret(s.name, s.value) && !placeholder.MatchString(s.asFilled()) {
			a.note("%s stays in the configuration, since the client may fill in a part of it; if it is a key as it stands, take it out of env, and give it a file in the secrets of its profile", s.name)
		}
	}
	for i, word := range a.command {
		a.command[i] = spellOut(word)
	}
}

// asFilled gives a would-be key braces where it is plainly a reference, which is never worth storing, whichever client reads it.
func (s setting) asFilled() string {
	if !policy.LooksSecret(s.name, s.value) {
		return s.value
	}
	return plainReference.ReplaceAllString(s.value, "$1$${$2$3}$4")
}
