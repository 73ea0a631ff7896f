package cli

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
)

// The Nix package and .ci/dist read the same file.
//
//go:embed version.txt
var version string

// commit is set by the linker where Go cannot record it, as in a Nix build.
var commit string

// archived is filled in by git archive: see .gitattributes.
const archived = "$Format:%H$"

// Version is the release that this source belongs to.
func Version() string { return strings.TrimSpace(version) }

// Build is the version with its commit, as one word in the form of Semantic Versioning.
func Build() string {
	const short = 12
	hash, changed := findCommit()
	switch hash = hash[:min(len(hash), short)]; {
	case hash == "":
		return Version()
	case changed:
		return Version() + "+" + hash + ".dirty"
	}
	return Version() + "+" + hash
}

func findCommit() (hash string, changed bool) {
	if commit != "" {
		return strings.CutSuffix(commit, "-dirty")
	} else if !strings.HasPrefix(archived, "$") {
		return archived, false
	}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "", false
	}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			hash = setting.Value
		case "vcs.modified":
			changed = setting.Value == "true"
		}
	}
	if hash != "" {
		return hash, changed
	}
	// go install URL@main records v0.0.0-TIME-COMMIT.
	if parts := strings.Split(info.Main.Version, "-"); len(parts) > 2 {
		return parts[len(parts)-1], false
	}
	return askCheckout()
}

// askCheckout is for the builds of which Go records nothing: go run, a git worktree, and -buildvcs=false.
func askCheckout() (hash string, changed bool) {
	_, source, _, _ := runtime.Caller(0)
	self, _ := os.Executable()
	built, err := os.Stat(self)
	if err != nil || !filepath.IsAbs(source) {
		return "", false
	}
	git := func(args ...string) string {
		args = append([]string{"--no-optional-locks", "-C", filepath.Dir(source)}, args...)
		out, _ := wrapper.Command(context.Background(), "git", args...).Output() // without git or the checkout, the commit is unknown
		return strings.TrimSpace(string(out))
	}
	if git("ls-files", "version.txt") == "" {
		return "", false // the source lies in some other repository
	}
	if strings.Contains(self, "go-build") { // go run has just built it
		return git("rev-parse", "HEAD"), git("status", "--porcelain") != ""
	}
	return git("rev-parse", "--quiet", "--verify", "HEAD@{"+strconv.FormatInt(built.ModTime().Unix(), 10)+"}"), false
}
