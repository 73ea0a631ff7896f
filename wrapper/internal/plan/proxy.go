package plan

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A proxy is what a launch knows of hermex-proxy, which carries its child's connections, and puts the real values into its requests.
type proxy struct {
	program string
	folder  string // for the certificates that the child is to trust, or "" without a secret with hosts
}

var (
	// ProxyFolders are searched after the folder of the running executable. Only root can change them.
	ProxyFolders = []string{"/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"}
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
func chooseProxy(in Input) (x proxy, err error) {
	if !profile.HasProxy(in.Profile) || !in.Way.Here {
		return x, nil
	}
	shared := sharedNetwork(in)
	certifies := profile.HasHosts(in.Profile) || shared != nil && profile.HasHosts(profile.Declared(in.Profile))
	if x.program, err = FindProxy(in.Proxy); err != nil || !certifies || mainPID(in) != 0 {
		return x, err
	}
	if x.folder, err = environ.TempName(in.Environ, "hermex-ca-"); err != nil {
		return proxy{}, fault.New("set TMPDIR to a folder that you can write to", "cannot make a folder for the proxy's certificates: %v", fault.Cause(err))
	}
	if shared != nil {
		x.folder = cmp.Or(shared.Folder, x.folder)
	}
	return x, nil
}

// FindProxy consults neither PATH nor the working directory, since the program is handed the real values.
func FindProxy(named string) (string, error) {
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
	folders := ProxyFolders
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
		"a network or a secret with hosts needs %s, which is not in %s", standin.Program, strings.Join(folders, ", "))
}

// ProxyVariables names those that a launch sets for a secret with hosts, sorted.
func ProxyVariables(p *profile.Profile) []string {
	return slices.Sorted(maps.Keys(proxyVariables(p, "", "")))
}

// proxyVariables lead a child's clients to the proxy, and have them trust it.
func proxyVariables(p *profile.Profile, folder, address string) map[string]string {
	if !profile.HasHosts(p) {
		return nil
	}
	all := map[string]string{}
	for _, name := range bundleVariables {
		all[name] = filepath.Join(folder, standin.Bundle)
	}
	if profile.HasNetwork(p) { // every connection comes to the proxy by itself
		return all
	}
	all["NODE_USE_ENV_PROXY"], all["GIT_HTTP_PROXY_AUTHMETHOD"] = "1", "basic"
	for _, name := range addressVariables {
		all[name] = cmp.Or(address, "[proxy]")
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

// proxySettings returns how the proxy reaches and verifies servers: as the operator says, or else as the caller would.
func proxySettings(set source.Set, values source.Values) map[string]string {
	operator := values.Variables(nil)
	maps.Copy(operator, set.Profile.Set)
	settings := map[string]string{}
	for _, name := range trustVariables() {
		settings[name] = environ.Get(set.Environ, name)
		if value, given := operator[name]; given {
			settings[name] = value.Text
		}
	}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		settings[name] = cmp.Or(environ.Get(set.Environ, strings.ToLower(name)), environ.Get(set.Environ, name))
		for _, spelling := range []string{name, strings.ToLower(name)} {
			if value, given := operator[spelling]; given {
				settings[name] = value.Text
			}
		}
	}
	maps.DeleteFunc(settings, func(_, value string) bool { return value == "" })
	return settings
}

// proxyPaths lists the proxy's own files. A child that could change the program or what it trusts would get the value at the next launch.
func proxyPaths(c Checked, values source.Values) []paths.Extra {
	if c.proxy.program == "" {
		return nil
	}
	if c.proxy.folder == "" {
		return []paths.Extra{{Path: c.proxy.program, State: paths.ReadOnly, About: "the proxy of the network"}}
	}
	list := []paths.Extra{
		{Path: c.proxy.program, State: paths.ReadOnly, About: "the proxy for secrets with hosts"},
		{Path: c.proxy.folder, State: paths.Writable, About: "the certificates of the proxy for secrets with hosts"},
	}
	settings := proxySettings(c.in.Set, values)
	for _, name := range trustVariables() {
		for _, named := range filepath.SplitList(settings[name]) {
			if file, _ := filepath.Abs(named); named != "" && !paths.IsDescriptor(file) {
				list = append(list, paths.Extra{Path: file, State: paths.ReadOnly, About: "certificates that the proxy trusts"})
			}
		}
	}
	return list
}
