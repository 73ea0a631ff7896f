package paths

import (
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// This file has what sealed knows about the settings of other tools.

const largestSettings = 1 << 20

// keepSettings fills the masks of files that hold a tool's settings beside its keys. With an empty
// one, Nix would lose flakes, and pip would take a private package's name to the public index.
func keepSettings(s *stateMap) {
	for _, n := range s.nodes {
		if n.BuiltIn && n.State == Hidden && n.kind == unix.S_IFREG && !n.opaque && n.text == "" && n.around != Hidden && holdsSettings(n.Pattern) {
			n.text = withoutKeys(s.readSettings(n.real))
		}
	}
}

func holdsSettings(pattern string) bool {
	return slices.ContainsFunc([]string{"/nix/*.conf", "/pip.conf", "/uv.toml"}, func(end string) bool { return strings.HasSuffix(pattern, end) })
}

// withoutKeys takes out the comments, the logins in addresses, and each setting that still looks secret.
func withoutKeys(settings string) string {
	var out strings.Builder
	out.WriteString("# hermex has taken the keys and the comments out of this file.\n")
	dropped := false
	for line := range strings.Lines(settings) {
		bare := strings.TrimSpace(line)
		if strings.HasPrefix(bare, "#") || strings.HasPrefix(bare, ";") {
			continue
		}
		if before, _, found := strings.Cut(line, " #"); found {
			line = before + "\n"
		}
		line = withoutLogins(line)
		name, value, assigns := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !assigns {
			name, value = "", line
		}
		continues := dropped && strings.TrimLeft(line, " \t") != line
		if dropped = continues || policy.LooksSecret(name, strings.TrimSpace(value)) && !strings.Contains(name, "public-key"); !dropped {
			out.WriteString(line)
		}
	}
	return out.String()
}

// eachSetting goes through a file whose lines are a name and its words, as Nix and ssh have them.
// It goes on into each file that visit returns.
func eachSetting(files resolver, file string, seen map[string]bool, visit func(file, name string, words []string) (included []string)) {
	if seen[file] || len(seen) > 100 {
		return
	}
	seen[file] = true
	for line := range strings.Lines(files.readSettings(file)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) }); len(words) > 0 {
			for _, next := range visit(file, strings.ToLower(words[0]), words[1:]) {
				eachSetting(files, next, seen, visit)
			}
		}
	}
}

func from(folder, file string) string {
	if path.IsAbs(file) {
		return file
	}
	return join(folder, file)
}

// nixDaemon returns its socket if the daemon trusts this user, who can then run commands as root through it.
func nixDaemon(s *scene) (sockets []Extra) {
	for _, file := range []string{"/nix/var/nix/daemon-socket/socket", s.Getenv("NIX_DAEMON_SOCKET_PATH")} {
		if path.IsAbs(file) && s.resolve(file).kind == unix.S_IFSOCK {
			sockets = append(sockets, Extra{file, Hidden, "Nix's daemon, which trusts this user (profile sealed)"})
		}
	}
	if sockets == nil || os.Geteuid() == 0 {
		return sockets
	}
	trusted := false
	for _, folder := range []string{"/etc/nix", s.Getenv("NIX_CONF_DIR")} {
		eachSetting(s.resolver, join(folder, "nix.conf"), map[string]bool{"/nix.conf": true}, func(file, name string, words []string) []string {
			trusted = trusted || strings.TrimPrefix(name, "extra-") == "trusted-users" && slices.ContainsFunc(words, namesThisUser)
			if strings.TrimPrefix(name, "!") == "include" && len(words) > 0 {
				return []string{from(parent(file), words[0])}
			}
			return nil
		})
	}
	if !trusted {
		return nil
	}
	return sockets
}

// namesThisUser takes a user, @group or *. It is true where it cannot tell, as for an account that is not in /etc/passwd.
func namesThisUser(name string) bool {
	account, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil || name == "*" || name == account.Username {
		return true
	}
	name, isGroup := strings.CutPrefix(name, "@")
	if !isGroup {
		return false
	}
	group, err := user.LookupGroup(name)
	groups, _ := account.GroupIds()
	return err != nil || slices.Contains(groups, group.Gid)
}

// copyForSSH gives an ordinary user a copy of each file that ssh's configuration includes. In a
// user namespace root's files seem to be nobody's, and ssh would refuse to start.
func copyForSSH(s *stateMap) {
	if os.Geteuid() == 0 {
		return
	}
	eachSetting(s.resolver, "/etc/ssh/ssh_config", map[string]bool{}, func(_, name string, words []string) (included []string) {
		if name != "include" {
			return nil
		}
		for _, pattern := range words {
			files, _ := filepath.Glob(from("/etc/ssh", pattern)) // a bad pattern names nothing
			for _, file := range files {
				t := s.resolve(file)
				if text := s.readSettings(file); text != "" && s.stateAt(t.real) != Hidden && s.stateAt(s.resolve(parent(file)).real) != Hidden {
					copied := &rule{Rule: Rule{Pattern: file, State: ReadOnly, BuiltIn: true}, about: "a copy whose owner ssh accepts (profile sealed)", fixed: true}
					s.set(match{rule: copied, named: file, target: t}).text = text
					included = append(included, file)
				}
			}
		}
		return included
	})
}
