package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// RoleCommand is the first argument with which doctor starts its own processes. It is no part of the command line.
const RoleCommand = "__doctor"

const (
	parentRole   = "parent"
	launcherRole = "launcher"
	probeRole    = "probe"
	hooksRole    = "hooks"
)

func (x *experiment) argv(role string) []string { return []string{x.self, RoleCommand, role} }

func (x *experiment) encode() []byte {
	text, _ := json.Marshal(x) // a flag's value always encodes
	return text
}

// Play is the main function of one of doctor's processes.
func Play(role string) (err error) {
	var x experiment
	if err := json.NewDecoder(os.Stdin).Decode(&x); err != nil {
		return cli.Errorf("run `hermex doctor`", "this is a part of doctor")
	}
	if x.self, err = os.Executable(); err != nil && role != probeRole && role != hooksRole { // a probe starts nothing
		return err
	}
	switch role {
	case parentRole:
		return x.beParent()
	case hooksRole:
		return json.NewEncoder(os.Stdout).Encode(x.changeable())
	case launcherRole:
		return json.NewEncoder(os.Stdout).Encode(findings{Refusal: cli.AsError(x.beLauncher())})
	}
	return json.NewEncoder(os.Stdout).Encode(x.probe())
}

// beParent is careless on purpose: it passes on its whole environment and an open file.
func (x *experiment) beParent() error {
	x.Parent = os.Getpid()
	file, err := os.Open(filepath.Join(os.Getenv("PATH"), x.Canary))
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := wrapper.Open(wrapper.Options{Keys: map[string]any{"allow": []string{"CANARY", "CANARY_API_KEY", "HOME", "SSH_AUTH_SOCK", "DOCKER_HOST"}}})
	if err != nil {
		return err
	}
	cmd := w.Command(context.Background(), x.self, RoleCommand, launcherRole)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(x.encode()), os.Stdout, os.Stderr
	cmd.ExtraFiles = slices.Repeat([]*os.File{file}, x.HighestFD-2)
	return cmd.Run()
}

// beLauncher returns only if no probe has started.
func (x *experiment) beLauncher() error {
	x.Launcher = os.Getpid()
	w, err := x.open(x.Site.Workspace, nil)
	if err != nil {
		return err
	}
	return w.Exec(wrapper.Request{Argv: x.argv(probeRole), Secret: wrapper.NewSecret(x.encode())})
}

// open returns the profile, made fit to start a probe. A nil environ is this process's.
func (x *experiment) open(workspace string, environ []string) (w *wrapper.Wrapper, err error) {
	options := wrapper.Options{Manifest: new(manifest.Manifest), Profiles: x.Profiles, Keys: map[string]any{}, Edit: dropSecrets, Environ: environ}
	loader := manifest.Loader{Workspace: x.Workspace, Environ: x.Homes}
	if x.Manifest != "" {
		if options.Manifest, err = loader.Load(x.Manifest); err != nil {
			return nil, err
		}
	}
	if options.Manifest, err = loader.Find(options.Manifest, x.Profiles); err != nil {
		return nil, err
	}
	// What has no bearing on leaks, and could keep the probe from starting here, is switched off.
	maps.Copy(options.Keys, x.Keys)
	maps.Copy(options.Keys, map[string]any{"stdin_file": "", "inhibit": "", "record": false, "dir": workspace, "timeout": "30s"}) // with a time-out, hermex stays
	if x.HasCommands {
		options.Keys["commands"] = []string{x.self}
	}
	if w, err = wrapper.Open(options); err != nil {
		return nil, err
	}
	if e, _ := w.Explain(wrapper.Request{}); len(e.Paths) > 0 { // the profile may hide the folder that hermex is in
		return w.With(map[string]any{"read_only": []string{x.self}})
	}
	return w, nil
}

// dropSecrets takes out what a profile would fetch or demand, since the experiment has only made-up values.
func dropSecrets(profile *manifest.Profile) {
	if cli.HasHosts(profile) && profile.Shield != "off" {
		profile.Shield = "required" // as it is with them
	}
	profile.Secrets, profile.EnvFile, profile.Need = nil, nil, nil
}
