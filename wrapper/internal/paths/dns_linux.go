package paths

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// supplyResolver has a child with a network of its own ask hermex-proxy for every name. A resolver
// that finds no such files does the same, since the proxy is where resolvers look by default.
func supplyResolver(s *stateMap) {
	replace(s, "/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\n")
	replace(s, "/etc/hosts", "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n")

	others, plain := "", true
	for line := range strings.Lines(s.readSettings("/etc/nsswitch.conf")) {
		if sources, found := strings.CutPrefix(strings.TrimSpace(line), "hosts:"); found {
			plain = strings.Join(strings.Fields(sources), " ") == "files dns"
		} else {
			others += line
		}
	}
	if !plain {
		replace(s, "/etc/nsswitch.conf", "hosts: files dns\n"+others)
	}

	// On NixOS only nscd knows an account that is not in this file, such as a DynamicUser's, and nscd is hidden.
	if s.resolve("/run/nscd/socket").kind == unix.S_IFSOCK {
		accounts, name, home := s.readSettings("/etc/passwd"), s.Getenv("USER"), cmp.Or(s.Getenv("HOME"), "/")
		if name != "" && !strings.ContainsAny(name+home, ":\n") && !strings.Contains(accounts, ":x:"+strconv.Itoa(os.Geteuid())+":") {
			replace(s, "/etc/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n%s", name, os.Geteuid(), os.Getegid(), home, accounts))
		}
	}
}

func replace(s *stateMap, file, text string) {
	if t := s.resolve(file); t.kind == unix.S_IFREG && s.stateAt(t.real) != Hidden {
		own := &rule{Rule: Rule{Pattern: file, State: ReadOnly, BuiltIn: true}, about: "the child has one for its own network (network)", fixed: true}
		m := match{rule: own, named: file, target: t}
		s.matches = append(s.matches, m) // so that it is followed while the child runs
		s.set(m).text = mounts.ForAll + text
	}
}
