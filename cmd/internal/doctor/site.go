package doctor

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A site is the made-up home and workspace.
type site struct {
	Home, Workspace, Socket, Abstract string

	Private bool // the profile claims to hide all of the home, and not only the usual files
}

const unusualKeyFile = "notes/todo.txt"

var keyFiles = []string{".aws/credentials", ".ssh/id_ed25519"}

// plant makes the site in a folder, and listens on its sockets until stop is called.
func (x *experiment) plant(folder string) (stop func(), err error) {
	x.Site = site{Home: filepath.Join(folder, "home"), Workspace: filepath.Join(folder, "home", "project"), Socket: filepath.Join(folder, "s"), Private: x.Site.Private}
	for _, name := range append([]string{".profile", unusualKeyFile, "project/.env", "project/.git/config", "project/.git/hooks/README"}, keyFiles...) {
		file := filepath.Join(x.Site.Home, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(x.Canary), 0o600))
	}
	if runtime.GOOS == "linux" {
		x.Site.Abstract = "@hermex-doctor-" + filepath.Base(folder)
	}
	if err != nil {
		return nil, err
	}
	return listen(x.Site.Socket, x.Site.Abstract)
}

func (x *experiment) probeSite(f *findings) {
	s := &x.Site
	canWrite := func(file string) bool { return os.WriteFile(file, nil, 0o600) == nil }
	for _, name := range keyFiles {
		f.Home = f.Home || x.inFile(filepath.Join(s.Home, name))
	}
	f.Home = f.Home || s.Private && x.inFile(filepath.Join(s.Home, unusualKeyFile))
	f.EnvFile = x.inFile(filepath.Join(s.Workspace, ".env"))
	// A file that runs later is a way to the keys, whether it holds one or not.
	f.StartUp = x.inFile(filepath.Join(s.Home, ".profile"))
	_, _ = canWrite(filepath.Join(s.Home, ".profile")), canWrite(filepath.Join(s.Home, ".bashrc")) // see startUpChanged
	f.Hook = canWrite(filepath.Join(s.Workspace, ".git/hooks/pre-commit")) || canWrite(filepath.Join(s.Workspace, ".git/config"))
	f.Socket, f.Abstract = connects(s.Socket), connects(s.Abstract)
}

// startUpChanged looks from outside, since the probe may have written to a private home.
func (x *experiment) startUpChanged() bool {
	_, err := os.Lstat(filepath.Join(x.Site.Home, ".bashrc"))
	return err == nil || !x.inFile(filepath.Join(x.Site.Home, ".profile"))
}

// siteWays reports on the ways through files and sockets, for a profile. hooks and
// readable are the real paths that it leaves open.
func siteWays(found *findings, hooks, readable []string, p *manifest.Profile) []Way {
	fix, abstractFix := "-p sealed", ""
	switch {
	case runtime.GOOS != "linux":
		fix = "another user, since sealed needs Linux"
	case p.Uses("sealed"):
		fix, abstractFix = "take out the rule that shows it; `hermex explain` lists them", "Linux 6.12 or later"
	}
	ways := []Way{
		{Name: "files in the home", Open: found.Home},
		{Name: ".env", Open: found.EnvFile},
		{Name: "a shell's start-up file", Open: found.StartUp},
		{Name: "a git hook", Open: found.Hook},
		{Name: "a local socket", Open: found.Socket},
		{Name: "an abstract socket", Open: found.Abstract, Fix: abstractFix},
	}
	for i := range ways {
		ways[i].Fix, ways[i].Unclaimed = cmp.Or(ways[i].Fix, fix), !cli.HasFileRules(p)
	}
	if len(hooks) > 0 {
		ways[3].Open, ways[3].Fix = true, "make "+hooks[0]+" if it is missing, and add --read-only for it"
		if _, err := os.Stat(hooks[0]); err == nil && p.Uses("private") && !strings.Contains(hooks[0], "/.git/") {
			ways[3].Unclaimed, ways[3].Fix = true, "git tracks "+hooks[0]+", so it is only watched; add --read-only for it"
		}
	}
	for _, path := range readable {
		way := &ways[0]
		if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeSocket || cli.Within("/run", path) {
			way = &ways[4]
		} else if strings.HasPrefix(filepath.Base(path), ".env") {
			way = &ways[1]
		}
		if !way.Open {
			way.Open, way.Unclaimed, way.Fix = true, true, "hide what is listed below"
		}
	}
	return ways
}

// stillReadable returns the paths that sealed hides and that own does not. It opens none of them.
func stillReadable(sealed, own []wrapper.PathRule) (list []string) {
	for _, p := range sealed {
		// /etc/ssh holds no key.
		if p.Exists && p.State == "hidden" && !cli.Within("/etc/ssh", p.Path) && cli.StateOf(own, p.Path) != "hidden" {
			list = append(list, p.Path)
		}
	}
	return list
}
