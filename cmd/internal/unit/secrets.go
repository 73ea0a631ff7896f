package unit

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

func auditCredentials(f *findings, s *service, c *command, p *profile, declared bool) {
	auditOptional(f, &s.section, p)
	// A declared service would hear this at each apply. For a reload or a stop, the journal says it when it happens.
	if p.optionalCredentials && (len(p.credentials()) > 0 || !s.asRoot(c)) && (!declared || c.key == "ExecCondition") {
		f.warn("move what needs them to a step that starts the service", "systemd may give %s= no credentials, and that step of %s then runs without the secrets that come from them", c.key, s.title())
	}
	for _, name := range p.credentials() {
		if p.insistsOn(name) && !slices.ContainsFunc(s.credentials(), func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches || strings.HasPrefix(name, pattern+"_") // a folder's files are loaded as NAME_FILE
		}) {
			f.doom("give the service a LoadCredential= of that name", "profile %s reads the credential %s, which %s does not load", p.name, cli.Word(name), s.title())
		}
	}
	files := slices.Clone(p.EnvFile)
	for _, source := range p.Secrets {
		files = append(files, source.File)
	}
	if s.switchesUser() && slices.ContainsFunc(files, func(file string) bool { return !cli.FitsLoadCredential(file) }) {
		f.warn("give it a plainer path", "a file of profile %s has a space or a backslash in its path, so it is no credential, and the service's user has to read it", p.name)
	}
}

// auditOptional keeps systemd from insisting on the source of an optional secret.
func auditOptional(f *findings, s *section, p *profile) {
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		source := p.Secrets[name]
		if !source.Optional {
			continue
		}
		starts := func(key, prefix string) bool {
			return slices.ContainsFunc(slices.Concat(s.list(key), s.list(key+"Encrypted")), func(line setting) bool { return strings.HasPrefix(line.value, prefix) })
		}
		// A fallback from hermex would reach a program that reads this credential itself.
		if !p.insistsOn(source.Credential) && starts("LoadCredential", source.Credential+":/") && !starts("SetCredential", source.Credential+":") {
			f.doom("name the file in the secret's file and take that line out, or move it to /etc/credstore and use ImportCredential=",
				"the secret %s is optional, but the service does not start without the file of its LoadCredential=", cli.Word(name))
		}
	}
}

// auditFiles looks for the files of a profile that are missing, or that the step has to read itself and may not.
func auditFiles(f *findings, m *machine, p *profile, asRoot, declared bool) {
	if !m.showsFiles() {
		return
	}
	loadable := cli.LoadableFiles(p.Profile)
	audit := func(what, file string, whole, optional bool) {
		if !path.IsAbs(file) || depth([]string{"/dev/fd", "/dev/stdin", "/proc", "/run/credentials"}, file) > 0 {
			return // it means another file to the service
		}
		loaded := whole && p.viaCredentials && slices.Contains(loadable, file)
		_, err := os.Stat(m.root.Host(file))
		switch missing := errors.Is(err, fs.ErrNotExist) && !optional; {
		case missing && declared && m.root == "" && loaded: // the check of the profile names it
		case missing && loaded && m.root == "":
			f.warn("create it, or correct its path; until then the service fails with 243/CREDENTIALS", "%s does not exist", what)
		case missing:
			f.warn("create it before the service starts, or correct its path", "%s does not exist", what)
		case !loaded && !asRoot && m.root.closedToOthers(file, 0o004):
			f.warn("let that user read it, or have systemd load the secret as a credential, from a file of its own",
				"the service's user has to read %s, and may be unable to", what)
		}
	}
	// A secret's path is not shown, since people put the secret itself there by mistake.
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		audit("the file of the secret "+cli.Word(name), p.Secrets[name].File, true, p.Secrets[name].Optional)
		audit("the env_file of the secret "+cli.Word(name), p.Secrets[name].EnvFile, false, p.Secrets[name].Optional)
	}
	for _, file := range p.EnvFile {
		audit("the env file "+cli.Word(file), file, true, false)
	}
	audit("the stdin_file of profile "+p.name, p.StdinFile, false, false)
}
