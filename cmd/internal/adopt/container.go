package adopt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// beginContainer hides no files. The engine can reach them all for whoever has its socket, and the container is what confines the server.
func beginContainer(a *adoptee) {
	a.keys.extend("use", "agent", "user-bus")
	a.keys.extend("allow", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "CONTAINER_HOST", "CONTAINER_CONNECTION")
	if a.program() == "podman" || a.program() == "nerdctl" {
		a.keys["shield"] = "off" // without root they mount, and run a setuid helper
	}
	a.note("it is not sealed, since its container confines it; it can read other servers' keys if you mount your home or the engine's socket into that")
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// containerVariables finds the names that -e hands on to the container. A key that is written
// there as NAME=VALUE is taken out and returned, since the engine then reads the variable.
func containerVariables(s *server) (names []string, keys []setting) {
	if !s.inContainer() {
		return nil, nil
	}
	for i := 1; i < len(s.command); i++ {
		word, joined := strings.CutPrefix(s.command[i], "--env=")
		if !joined && s.command[i-1] != "-e" && s.command[i-1] != "--env" {
			continue
		}
		switch name, value, assigned := strings.Cut(word, "="); {
		case !variableName.MatchString(name):
		case !assigned:
			names = append(names, name)
		case value != "" && policy.LooksSecret(name, value) && !placeholder.MatchString(value) && !s.hasVariable(name):
			keys = append(slices.DeleteFunc(keys, func(k setting) bool { return k.name == name }), setting{name, value}) // the last one counts
			s.setArgument(i, strings.TrimSuffix(s.command[i], "="+value))
		}
	}
	return names, keys
}
