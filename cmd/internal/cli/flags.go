package cli

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// Flags are the policy flags, and whichever process flags a command takes. All are plain
// strings here, so that the manifest's own code checks them and no parser repeats a value.
type Flags struct {
	Manifest string
	Profiles []string
	Verbose  bool

	// Loaded, if it is not nil, stands for the manifest in force, and no other is looked for.
	Loaded *manifest.Manifest

	untrusted list
	flags     *pflag.FlagSet
}

// A list is the arguments of each use of a flag. pflag's own allocates 4 KiB to describe an empty default.
type list []string

func (l *list) Set(value string) error { *l = append(*l, value); return nil }
func (*list) String() string           { return "" }
func (*list) Type() string             { return "stringArray" } // cobra then completes it more than once

// A keyFlag stands for a profile key. The manifest's table says which there are.
type keyFlag struct {
	manifest.Flag
	list
}

// String is the argument of the flag's last use.
func (k *keyFlag) String() string {
	if len(k.list) == 0 {
		return ""
	}
	return k.list[len(k.list)-1]
}

func (k *keyFlag) Type() string {
	switch {
	case k.Bare:
		return "bool"
	case k.Repeats:
		return k.list.Type()
	}
	return "string"
}

func (f *Flags) addKeys(wanted func(manifest.Flag) bool) {
	for flag := range manifest.Flags() {
		if wanted(flag) {
			if added := f.flags.VarPF(&keyFlag{Flag: flag}, flag.Name, flag.Short, flag.Usage); flag.Bare {
				added.NoOptDefVal, added.DefValue = "true", "false"
			}
		}
	}
}

// AddManifest adds --manifest alone.
func (f *Flags) AddManifest(flags *pflag.FlagSet) {
	f.flags = flags
	f.flags.SortFlags = false
	f.flags.StringVarP(&f.Manifest, "manifest", "m", "", "read the manifest `FILE` (default /etc/hermex/manifest.toml, if it exists)")
}

// AddPolicy adds the policy flags to a command, with their completion.
func (f *Flags) AddPolicy(cmd *cobra.Command) {
	f.DefinePolicy(cmd.Flags())
	f.AddCompletion(cmd)
}

// AddCompletion completes --profile, which the command already has.
func (f *Flags) AddCompletion(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("profile", f.CompleteProfiles)
}

// DefinePolicy adds the policy flags to a bare flag set.
func (f *Flags) DefinePolicy(flags *pflag.FlagSet) {
	f.AddManifest(flags)
	f.flags.VarP((*list)(&f.Profiles), "profile", "p", "apply profile `NAME`; repeat it to apply several in order")
	f.addKeys(func(flag manifest.Flag) bool { return !flag.Process })
	f.flags.Var(&f.untrusted, "untrusted", "set `NAME=VALUE` for an untrusted caller, if settable grants it")
	f.flags.BoolVarP(&f.Verbose, "verbose", "v", false, "log the names passed and dropped")
}

// AddProcess adds the named process flags, or all of them. It follows AddPolicy.
func (f *Flags) AddProcess(names ...string) {
	f.addKeys(func(flag manifest.Flag) bool {
		return flag.Process && (len(names) == 0 || slices.Contains(names, flag.Name))
	})
}

// CompleteProfiles offers the profiles of the manifest in force, the project's and the user's, then the built-in ones.
func (f *Flags) CompleteProfiles(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	if m, err := f.LoadManifest(); err == nil {
		names = m.Names()
	}
	found, _ := f.Found() // a completion has nowhere to show an error
	for _, other := range found {
		names = append(names, slices.DeleteFunc(other.Names(), func(name string) bool { return slices.Contains(names, name) })...)
	}
	for _, name := range manifest.BuiltIn() {
		if !slices.Contains(names, name) {
			names = append(names, cobra.CompletionWithDesc(name, manifest.Summary(name)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// ManifestPath returns the manifest in force: the flag's, the system's, the packaged one, or "".
func (f *Flags) ManifestPath() (string, error) {
	// An empty name is usually a shell variable that was not set, and going on would apply some other policy.
	if f.Manifest == "" && f.flags.Changed("manifest") || slices.Contains(f.Profiles, "") {
		return "", Errorf("name one, or leave the flag out", "--manifest or --profile is empty")
	}
	if f.Manifest != "" {
		return f.Manifest, nil
	}
	// A system manifest that is there but cannot be read must fail, not give way to a looser one.
	// On Windows this path would be a folder that any user can create.
	if _, err := os.Lstat(systemManifest); !errors.Is(err, fs.ErrNotExist) && runtime.GOOS != "windows" {
		return systemManifest, nil
	}
	return packagedManifest, nil
}

// LoadManifest loads the manifest in force, which may be the empty one.
func (f *Flags) LoadManifest() (*manifest.Manifest, error) {
	if f.Loaded != nil {
		return f.Loaded, nil
	}
	path, err := f.ManifestPath()
	if path == "" {
		return new(manifest.Manifest), err
	}
	m, err := manifest.Load(path)
	if err == nil {
		m.Fallback = f.Manifest == "" && path == packagedManifest
	}
	return m, err
}

// CheckLasting is for a command whose manifest is read more than once. The second time, a pipe would be an empty manifest.
func (f *Flags) CheckLasting() error {
	if info, err := os.Stat(f.Manifest); err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 {
		return Errorf("save it in a file, and name that", "the manifest is a pipe, and this command has to read it again")
	}
	return nil
}

// Options turns the flags into the library's options and the untrusted layer.
func (f *Flags) Options() (options wrapper.Options, untrusted map[string]string, err error) {
	options = wrapper.Options{Profiles: f.Profiles, Keys: map[string]any{}}
	if options.Manifest, err = f.ManifestFor(f.Profiles); err != nil {
		return options, nil, err
	}
	f.flags.Visit(func(flag *pflag.Flag) {
		if k, ok := flag.Value.(*keyFlag); ok && err == nil {
			options.Keys[k.Key], err = k.Value(k.list)
		}
	})
	if err == nil {
		err = f.applyStep(&options)
	}
	if err != nil {
		return options, nil, err
	}
	if f.Verbose {
		options.Logger = Logger()
	}
	untrusted, err = f.untrustedLayer()
	return options, untrusted, err
}

// Opened is a Wrapper, with what the flags have made it from.
type Opened struct {
	*wrapper.Wrapper
	Options   wrapper.Options
	Untrusted map[string]string
}

// Open is Options, opened.
func (f *Flags) Open() (o Opened, err error) {
	if o.Options, o.Untrusted, err = f.Options(); err == nil {
		o.Wrapper, err = wrapper.Open(o.Options)
	}
	return o, err
}

// Profile returns the profile as it is declared, before the flags of a step edit it.
func (o Opened) Profile() *manifest.Profile {
	profile, _ := o.Options.Manifest.Resolve(o.Options.Profiles, o.Options.Keys) // Open has done the same
	return profile
}

func (f *Flags) untrustedLayer() (map[string]string, error) {
	values := make(map[string]string, len(f.untrusted))
	for _, assignment := range f.untrusted {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			// The word is not repeated: it may be a value that lost its name.
			return nil, Errorf("write --untrusted NAME=VALUE; --allow NAME takes the caller's value", "--untrusted: an entry has no =")
		}
		values[name] = value
	}
	return values, nil
}

// FlagError is for cobra's SetFlagErrorFunc. pflag's own messages can repeat a value.
func FlagError(cmd *cobra.Command, err error) error {
	hint := "`" + cmd.CommandPath() + " --help` lists the flags"
	var unknown *pflag.NotExistError
	var missing *pflag.ValueRequiredError
	var invalid *pflag.InvalidValueError
	switch {
	case errors.As(err, &unknown) && unknown.GetSpecifiedShortnames() != "":
		return Errorf(hint, "unknown flag -%s", Printable(unknown.GetSpecifiedName()))
	case errors.As(err, &unknown):
		return Errorf(hint, "unknown flag --%s", Printable(unknown.GetSpecifiedName()))
	case errors.As(err, &missing):
		return Errorf(hint, "--%s needs a value", missing.GetFlag().Name)
	case errors.As(err, &invalid):
		return Errorf(hint, "--%s takes a value of type %s", invalid.GetFlag().Name, invalid.GetFlag().Value.Type())
	}
	return Errorf(hint, "a flag is malformed")
}
