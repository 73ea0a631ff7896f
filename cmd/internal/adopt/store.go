package adopt

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A store is where adopt keeps what belongs to one configuration. It lies in a folder that the
// profile sealed hides, so neither a server nor an agent's command can read it.
type store struct {
	config string // absolute, with links resolved
	named  string // absolute, as the client knows it
	home   string
	id     string
}

func openStore(config string) (*store, error) {
	s := new(store)
	var err error
	if s.home, err = os.UserHomeDir(); err != nil || !filepath.IsAbs(s.home) {
		return nil, cli.Errorf("set HOME to an absolute path", "there is no home folder for the manifest and the keys")
	}
	if s.named, err = filepath.Abs(config); err == nil {
		_, err = os.Stat(s.named)
	}
	s.config = resolve(s.named)
	sum := sha256.Sum256([]byte(s.config))
	s.id = fmt.Sprintf("%s-%x", plainName(strings.TrimSuffix(filepath.Base(s.config), filepath.Ext(s.config))), sum[:4])
	if err != nil {
		hint := whichFile
		if exists(s.manifest()) {
			hint = "if it has moved, name it where it is now; its keys are in " + cli.Printable(s.dir())
		}
		return nil, cli.Errorf(hint, "cannot read %s: %v", cli.Printable(config), cause(err))
	}
	return followMove(s), nil
}

func (s *store) readConfig() (*document, error) {
	data, err := readFile(s.config)
	if err != nil {
		return nil, err
	}
	d, err := parse(data)
	if err != nil {
		return nil, cli.Because(err, "%s is left alone", cli.Printable(s.named))
	}
	return d, nil
}

const manifestName = "manifest.toml"

func (s *store) root() string     { return filepath.Join(s.home, ".config", "hermex") }
func (s *store) dir() string      { return filepath.Join(s.root(), "mcp", s.id) }
func (s *store) manifest() string { return filepath.Join(s.dir(), manifestName) }
func (s *store) ledger() string   { return filepath.Join(s.dir(), ledgerName) }
func (s *store) journal() string  { return filepath.Join(s.dir(), "undo") }
func (s *store) caches() string   { return filepath.Join(s.home, ".cache", "hermex", "mcp") }

// state is hermex's usual folder for private homes, which sealed hides.
func (s *store) state() string { return filepath.Join(s.home, ".local", "state", "hermex") }

// work is the working directory of a private server that has no other.
func (s *store) work(profile string) string { return filepath.Join(s.state(), "mcp", s.id, profile) }

func (s *store) cache(profile string) string { return filepath.Join(s.caches(), s.id, profile) }
func (s *store) keys(profile string) string  { return filepath.Join(s.dir(), "keys", profile) }

const (
	cacheVariable = "XDG_CACHE_HOME"
	stateVariable = "XDG_STATE_HOME"
)

// privateHome returns the folder in which hermex keeps the home that a profile names, or "".
func (s *store) privateHome(profile table) string {
	home, _ := profile["home"].(string)
	name, named := strings.CutPrefix(home, "private:")
	if !named {
		return ""
	}
	// The client need not have the variable that this process has.
	usual := filepath.Join(s.state(), "homes", name)
	if state := os.Getenv(stateVariable); filepath.IsAbs(state) && !exists(usual) {
		return filepath.Join(state, "hermex", "homes", name)
	}
	return usual
}

// foldersOf lists a profile's private home and the working directory that adopt has given it, if it has those.
func (s *store) foldersOf(name string, profile table) (folders []string) {
	if home := s.privateHome(profile); home != "" {
		folders = append(folders, home)
	}
	if profile["dir"] == s.work(name) {
		folders = append(folders, s.work(name))
	}
	return folders
}

// setsCache reports whether a setting is the one by which adopt gives a server its own cache.
func (s *store) setsCache(v setting) bool {
	return v.name == cacheVariable && cli.Within(s.caches(), v.value)
}

// key is the file of a secret. Names that differ only in case, or that no file can have, still get files of their own.
func (s *store) key(profile, name string) string {
	if plain := plainName(name); plain != strings.ToUpper(name) {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", plain, sum[:2])
	}
	return filepath.Join(s.keys(profile), name)
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// plainName makes a name for a profile or a file.
func plainName(name string) string {
	const longest = 60
	name = notPlain.ReplaceAllString(name, "-")
	if name = strings.Trim(name[:min(len(name), longest)], "-"); name == "" {
		return "server"
	}
	return name
}

// project is the folder that ${workspaceFolder} stands for, if the configuration belongs to one.
func (s *store) project() string {
	folder := filepath.Dir(s.named)
	if base := filepath.Base(folder); slices.Contains([]string{".vscode", ".cursor", ".gemini", ".qwen"}, base) {
		folder = filepath.Dir(folder)
	} else if filepath.Base(s.named) != ".mcp.json" {
		return ""
	}
	if folder == s.home {
		return ""
	}
	return folder
}

// asKeyFile returns what a file must hold for hermex to give the variable exactly this value.
func asKeyFile(value string) []byte {
	if strings.HasPrefix(value, byteOrderMark) {
		value = byteOrderMark + value
	}
	if strings.HasSuffix(value, "\r") {
		value += "\r"
	}
	return []byte(value + "\n")
}

func fromKeyFile(content []byte) string {
	value, cut := strings.CutSuffix(strings.TrimPrefix(string(content), byteOrderMark), "\n")
	if cut {
		value = strings.TrimSuffix(value, "\r")
	}
	return value
}
