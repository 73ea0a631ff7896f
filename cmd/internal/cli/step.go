package cli

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// These are the flags of run that `hermex unit` writes into a drop-in. Stored drop-ins depend on
// them, and on the names of the credentials.
const (
	ExecAs              = "exec-as"
	ViaCredentials      = "via-credentials"
	OptionalCredentials = "optional-credentials"
	MaySignal           = "may-signal"
	OrUnwrapped         = "or-unwrapped"
	AllowFrom           = "allow-from"

	CredentialPrefix = "hermex-"
	// NotLoaded is the content of a credential whose file systemd has not found. Without one, no step would start to say so.
	NotLoaded = "hermex:not-loaded"
)

// AddStep adds the flags for a step of a service. Only `hermex unit --help` describes them.
func AddStep(flags *pflag.FlagSet) {
	flags.String(ExecAs, "", "")
	flags.Bool(ViaCredentials, false, "")
	flags.Bool(OptionalCredentials, false, "")
	flags.Bool(MaySignal, false, "")
	flags.Bool(OrUnwrapped, false, "")
	flags.Var(new(list), AllowFrom, "")
	for _, name := range [...]string{ExecAs, ViaCredentials, OptionalCredentials, MaySignal, OrUnwrapped, AllowFrom} {
		flags.Lookup(name).Hidden = true
	}
}

// applyStep does nothing for a command without those flags.
func (f *Flags) applyStep(options *wrapper.Options) error {
	if f.flags.Changed(ExecAs) {
		if options.Argv0, _ = f.flags.GetString(ExecAs); options.Argv0 == "" {
			return Errorf("name one, or leave the flag out", "--%s is empty", ExecAs)
		}
	}
	s := f.step()
	if s.via || s.optional || s.signals || s.declaring != nil {
		options.Edit = s.edit
	}
	if s.via {
		return hideOriginals(options)
	}
	return nil
}

func (f *Flags) step() step {
	isOn := func(name string) bool { return f.flags.Changed(name) && f.flags.Lookup(name).Value.String() == "true" }
	s := step{folder: os.Getenv("CREDENTIALS_DIRECTORY"), via: isOn(ViaCredentials), optional: isOn(OptionalCredentials), signals: isOn(MaySignal)}
	if f.flags.Changed(AllowFrom) {
		s.declaring = *f.flags.Lookup(AllowFrom).Value.(*list)
	}
	return s
}

// AdviseStep corrects the hint of a launch that failed on a file which the drop-in should have loaded.
// The usual one would have the operator open that file to the service's user.
func (f *Flags) AdviseStep(o Opened, err error) error {
	s := f.step()
	if !s.via || !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	advised := *AsError(err)
	notLoaded := func(file string) bool { return s.locate(file) == file && !canRead(file) }
	if advised.OfRequest || !slices.ContainsFunc(LoadableFiles(o.Profile()), notLoaded) {
		return err
	}
	advised.Hint = "systemd loaded no credential for this file; create it, or if it exists and the drop-in is from `hermex unit`, write that again and reload systemd"
	return &advised
}

// hideOriginals keeps the promise that hosts and the keys for paths hide each secret's file, although the launch reads a copy.
func hideOriginals(options *wrapper.Options) error {
	p, err := options.Manifest.Resolve(options.Profiles, options.Keys)
	if err == nil && HasPaths(p) {
		given, _ := options.Keys["hide"].([]string)
		options.Keys["hide"] = slices.Concat(given, LoadableFiles(p))
	}
	return err
}

// A step is how one command of a service gets at its credentials, and at what its unit declares.
type step struct {
	folder        string
	via, optional bool
	signals       bool
	declaring     []string // the files whose names pass
}

func (s step) holds(credential string) bool {
	file := filepath.Join(s.folder, credential)
	info, err := os.Stat(file)
	if err == nil && info.Size() == int64(len(NotLoaded)) {
		text, _ := os.ReadFile(file) // the launch says why if it cannot be read
		return string(text) != NotLoaded
	}
	return filepath.IsAbs(s.folder) && err == nil
}

// foundNo reports whether systemd has looked for one of the profile's files in vain.
func (s step) foundNo(file string) bool {
	_, err := os.Stat(filepath.Join(s.folder, CredentialFor(file)))
	return s.via && filepath.IsAbs(s.folder) && err == nil && !s.holds(CredentialFor(file))
}

// locate returns where the step can read one of the profile's files, or "" if it has to do without.
func (s step) locate(file string) string {
	switch {
	case !s.via || !isLoadable(file):
	case s.holds(CredentialFor(file)):
		return filepath.Join(s.folder, CredentialFor(file))
	case s.optional && !canRead(file):
		return ""
	}
	return file
}

func canRead(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return false // opening a pipe would wait
	}
	f, err := os.Open(file)
	return err == nil && f.Close() == nil
}

func (s step) edit(p *manifest.Profile) {
	allowFrom(p, s.declaring)
	p.MaySignal = s.signals
	var lacking, files []string
	lacks := func(credential string) bool { return s.optional && credential != "" && !s.holds(credential) }
	for _, file := range p.EnvFile {
		if located := s.locate(file); located != "" {
			files = append(files, located)
		} else {
			lacking = append(lacking, file)
		}
	}
	p.EnvFile, p.Secrets = files, maps.Clone(p.Secrets)
	for name, source := range p.Secrets {
		located := s.locate(source.File)
		switch unread := located == "" && source.File != ""; {
		case source.Optional && (unread || s.foundNo(source.File)):
			// The step may be unable to look into the file's folder. The secret stays declared, so that its hosts stay in the network.
			source.File, source.Credential = "", CredentialPrefix+"absent"
		case !source.Optional && (unread || lacks(source.Credential)):
			lacking = append(lacking, name)
			delete(p.Secrets, name)
			continue
		default:
			source.File = located
		}
		p.Secrets[name] = source
	}
	if lacks(p.StdinCredential) {
		lacking, p.StdinCredential = append(lacking, "its standard input"), ""
	}
	if len(lacking) > 0 {
		slices.Sort(lacking)
		Warn(os.Stderr, Errorf("", "systemd gives this step no credentials, so it runs without %s", Printable(strings.Join(lacking, ", "))))
	}
}

// WithoutSources returns a second chance for a step that may run without its credentials, or nil.
// A stop has to save the service's work even if an env file has been spoiled since the start.
func (f *Flags) WithoutSources(o Opened) *wrapper.Wrapper {
	s := f.step()
	if o.Wrapper == nil || !s.via || !s.optional || len(LoadableFiles(o.Profile())) == 0 {
		return nil
	}
	o.Options.Edit = func(p *manifest.Profile) {
		p.EnvFile, p.Secrets = slices.DeleteFunc(slices.Clone(p.EnvFile), isLoadable), maps.Clone(p.Secrets)
		maps.DeleteFunc(p.Secrets, func(_ string, source manifest.Source) bool { return isLoadable(source.File) }) // hideOriginals still hides them
		s.edit(p)
	}
	w, _ := wrapper.Open(o.Options) // it has opened once
	return w
}
