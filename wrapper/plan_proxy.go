package wrapper

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A proxy is what a launch knows of hermex-proxy, which puts the real values into its child's requests.
type proxy struct {
	program string
	folder  string // for the certificates that the child is to trust
	address string // "" until it listens
}

var (
	// proxyFolders are searched after the folder of the running executable. Only root can change them.
	proxyFolders = []string{"/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"}
	// foundProxy stands for later launches, since a child may have put a program of its own in an earlier folder.
	foundProxy atomic.Pointer[string]

	addressVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}
	bypassVariables  = []string{"NO_PROXY", "no_proxy"}
	bundleVariables  = []string{
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
		"AWS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "npm_config_cafile",
	}
)

// trustVariables name the certificates that a caller's tools trust.
func trustVariables() []string { return append(slices.Clip(bundleVariables), "SSL_CERT_DIR") }

// chooseProxy finds the program, and names its folder.
func (p *plan) chooseProxy() (err error) {
	switch {
	case !hasHosts(p.profile) || !p.here():
		return nil
	case p.earlier != nil:
		p.proxy = p.earlier.proxy
		return nil
	}
	if p.proxy.program, err = findProxy(p.proxyProgram); err != nil {
		return err
	}
	temp := getenv(p.environ, "TMPDIR")
	if !filepath.IsAbs(temp) {
		temp = "/tmp"
	}
	if temp, err = filepath.EvalSymlinks(temp); err != nil {
		return fault.New("set TMPDIR to a folder that you can write to", "cannot make a folder for the proxy's certificates: %v", fault.Cause(err))
	}
	p.proxy.folder = filepath.Join(temp, "hermex-ca-"+strconv.FormatUint(rand.Uint64(), 36))
	return nil
}

// findProxy consults neither PATH nor the working directory, since the program is handed the real values.
func findProxy(named string) (string, error) {
	runnable := func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && filepath.IsAbs(file) && info.Mode().IsRegular() && info.Mode().Perm()&0o111 != 0
	}
	if named != "" {
		if !runnable(named) {
			return "", fault.New("give the absolute path of "+standin.Program, "Options.Proxy: %q is not a program's absolute path", named)
		}
		return named, nil
	}
	if file := foundProxy.Load(); file != nil && runnable(*file) {
		return *file, nil
	}
	folders := proxyFolders
	if self, err := os.Executable(); err == nil && !slices.Contains(folders, filepath.Dir(self)) {
		folders = slices.Concat([]string{filepath.Dir(self)}, folders)
	}
	for _, folder := range folders {
		if file := filepath.Join(folder, standin.Program); runnable(file) {
			foundProxy.Store(&file)
			return file, nil
		}
	}
	return "", fault.New("install it beside this program, as `go install ./cmd/...` does; a Go program can also name it in Options.Proxy",
		"a secret with hosts needs %s, which is not in %s", standin.Program, strings.Join(folders, ", "))
}

// variables lead a child's clients to the proxy, and have them trust it.
func (x proxy) variables(p *manifest.Profile) map[string]string {
	all := map[string]string{"NODE_USE_ENV_PROXY": "1", "GIT_HTTP_PROXY_AUTHMETHOD": "basic"}
	for _, name := range addressVariables {
		all[name] = cmp.Or(x.address, "[proxy]")
	}
	for _, name := range bundleVariables {
		all[name] = filepath.Join(x.folder, standin.Bundle)
	}
	// The caller's list could send a secret's host past the proxy, so the proxy applies that one itself.
	direct := slices.DeleteFunc([]string{"localhost", "127.0.0.1"}, func(local string) bool {
		for _, source := range p.Secrets {
			if slices.ContainsFunc(source.Hosts, func(host string) bool { return strings.Contains(host, local) }) {
				return true
			}
		}
		return false
	})
	for _, name := range bypassVariables {
		all[name] = strings.Join(direct, ",")
	}
	return all
}

// withProxy adds those variables. What the operator has set under their names is for the proxy: see proxySettings.
func (p *plan) withProxy(supplied map[string]policy.Value) map[string]policy.Value {
	if hasHosts(p.profile) {
		for name, value := range p.proxy.variables(p.profile) {
			supplied[name] = policy.Value{Text: value, Source: "the proxy for secrets with hosts"}
		}
	}
	return supplied
}

// proxySettings returns how the proxy reaches and verifies servers: as the operator says, or else as the caller would.
func (p *plan) proxySettings() map[string]string {
	operator := p.supplied()
	maps.Copy(operator, p.profile.Set)
	settings := map[string]string{}
	for _, name := range trustVariables() {
		settings[name] = getenv(p.environ, name)
		if value, set := operator[name]; set {
			settings[name] = value.Text
		}
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		settings[name] = cmp.Or(getenv(p.environ, strings.ToLower(name)), getenv(p.environ, name))
		for _, spelling := range []string{name, strings.ToLower(name)} {
			if value, set := operator[spelling]; set {
				settings[name] = value.Text
			}
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

// proxyPaths lists the proxy's own files. A child that could change the program or what it trusts would get the value at the next launch.
func (p *plan) proxyPaths() []paths.Extra {
	if p.proxy.program == "" {
		return nil
	}
	list := []paths.Extra{
		{Path: p.proxy.program, State: paths.ReadOnly, About: "the proxy for secrets with hosts"},
		{Path: p.proxy.folder, State: paths.Writable, About: "the certificates of the proxy for secrets with hosts"},
	}
	settings := p.proxySettings()
	for _, name := range trustVariables() {
		for _, named := range filepath.SplitList(settings[name]) {
			if file, _ := filepath.Abs(named); named != "" && !isDescriptorPath(file) {
				list = append(list, paths.Extra{Path: file, State: paths.ReadOnly, About: "certificates that the proxy trusts"})
			}
		}
	}
	return list
}
