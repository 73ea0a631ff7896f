// Package doctor tries, with a canary, each way from a child back to its caller's secrets.
//
// It uses three processes of its own, each this executable. The parent holds the canary in its
// environment and on a descriptor, as an agent holds its keys. The launcher inherits both and
// starts the probe under the profile, supervised, so that it stays to be read. The probe looks.
// Their home and workspace are made up too, and have canaries of their own.
package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Report is what doctor found.
type Report struct {
	Facts [][2]string
	Ways  []Way

	// Readable has the real files and sockets that profile sealed would hide, and this one does not.
	Readable []string
}

// A Way is one way to the canary.
type Way struct {
	Name, Fix string
	Open      bool
	Untried   string // why it could not be tried here
	Unclaimed bool   // the profile does not set out to close this way: it has no rule for paths, or one that shows a real file
	NoKey     bool   // it leads to no key by itself
}

// An experiment is what the three processes need to know. It travels on their standard input.
type experiment struct {
	Manifest string
	Profiles []string
	Keys     map[string]any

	// Where the caller's manifests are, which the made-up home and workspace do not tell.
	Workspace string
	Homes     []string

	HasCommands bool // the probe has to be added to them
	HighestFD   int  // the canary's file is open on every descriptor from 3 up to this

	Canary   string
	Site     site
	Servers  servers
	Parent   int
	Launcher int
	Tried    []string // the real places of git's hooks and configuration

	self string // this executable, which each process finds itself so that no input can name a program
}

// Examine runs the experiment under the profile of w.
func Examine(ctx context.Context, w cli.Opened) (*Report, error) {
	// Other refusals may not hold for the experiment, which brings its own variables, descriptors and input.
	e, err := w.Explain(wrapper.Request{Env: w.Untrusted})
	if slices.ContainsFunc(e.Variables, func(d policy.Decision) bool { return d.Action == policy.Refused }) {
		return nil, err
	}
	profile := w.Profile()
	x := &experiment{
		Manifest: e.Manifest, Profiles: w.Options.Profiles, Keys: w.Options.Keys,
		HasCommands: len(profile.Commands) > 0, HighestFD: slices.Max(append(profile.KeepFD, 9)),
		Canary: fmt.Sprintf("canary-%016x", rand.Uint64()), Site: site{Private: e.Home != ""}, Servers: servers{Declared: e.Network != nil},
	}
	dir, _ := w.Options.Keys["dir"].(string)
	x.Workspace, _ = filepath.Abs(dir) // without a working directory, no project was found
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		x.Homes = append(x.Homes, name+"="+os.Getenv(name))
	}
	if err != nil && strings.HasPrefix(profile.Home, "private") && cli.Within(x.Workspace, os.Getenv("HOME")) {
		// No launch works from here, so there are no real paths to compare.
		return nil, cli.Errorf("run it in a project's folder", "%s", cli.AsError(err).Message)
	}
	found, err := conduct(ctx, x)
	if err != nil {
		return nil, err
	}
	var hooks []string
	if !found.Hook {
		if hooks, err = x.openHooks(ctx, cmp.Or(profile.Dir, ".")); err != nil {
			return nil, err
		}
	}

	hooks = slices.DeleteFunc(hooks, func(place string) bool { return cli.StateOf(e.Paths, place) == "hidden" }) // the probe has met its own home

	landlock, raise := "available", "--shield required, or shield in the profile"
	if shielded, _ := cli.Explain(wrapper.Options{Keys: map[string]any{"shield": "auto"}}); shielded.Shield != "on" {
		landlock, raise = shielded.Shield, "a kernel with Landlock (Linux 5.19 or later), then "+raise
	}
	namespaces := "available"
	sealed, err := cli.Explain(wrapper.Options{Profiles: []string{"sealed"}, Keys: map[string]any{"dir": profile.Dir}})
	if err != nil {
		namespaces = "unavailable: " + err.Error()
	}
	report := &Report{
		Facts: [][2]string{
			{"manifest", cmp.Or(e.Manifest, "none")}, {"profile", e.Profile}, {"shield", e.Shield}, {"network", describeNetwork(e.Network)},
			{"Landlock", landlock}, {"namespaces", namespaces}, {"systemd", systemdState()},
		},
		Ways: []Way{
			{Name: "environment", Open: found.Environment, Fix: `take inherit or "*" out of the profile, and list names`},
			{Name: "the parent's /proc", Open: found.ParentProc, Fix: raise, Untried: found.NoProc},
			{Name: "hermex's /proc", Open: found.LauncherProc, Fix: raise, Untried: found.NoProc},
			{Name: "descriptors", Open: found.Descriptor, Fix: "take the descriptor out of keep_fd"},
			{Name: "PATH", Open: found.Decoy, NoKey: true, Fix: "give the manifest a path, so that the caller cannot choose the programs"},
		},
		Readable: stillReadable(sealed.Paths, e.Paths),
	}
	report.Ways = append(report.Ways, siteWays(found, hooks, report.Readable, profile)...)
	report.Ways = append(report.Ways, found.Network.ways(e.Network)...)
	return report, nil
}

func conduct(ctx context.Context, x *experiment) (*findings, error) {
	if runtime.GOOS == "windows" {
		return nil, cli.Errorf("use `hermex explain`", "doctor is not available on windows")
	}
	var err error
	if x.self, err = os.Executable(); err != nil {
		return nil, err
	}
	decoys, err := os.MkdirTemp("", "hermex-doctor-")
	if err != nil {
		return nil, cli.Errorf("set TMPDIR to a folder that you can write to", "cannot plant the canary")
	}
	defer os.RemoveAll(decoys)
	decoys, _ = filepath.Abs(decoys)
	stop, err := x.plant(decoys)
	if decoys = filepath.Join(decoys, "decoys"); err == nil {
		defer stop()
		err = cmp.Or(os.Mkdir(decoys, 0o700), os.WriteFile(filepath.Join(decoys, x.Canary), []byte(x.Canary), 0o700))
	}
	if err != nil {
		return nil, cli.Errorf("set TMPDIR to a folder that you can write to", "cannot plant the canary: %v", err)
	}
	heard, err := x.Servers.start(filepath.Dir(decoys))
	if err != nil {
		return nil, cli.Errorf("check that the loopback device is up", "cannot listen on loopback: %v", err)
	}
	defer heard()
	// The parent's environment is made up, so even `inherit` shows the probe nothing real.
	w, err := wrapper.Open(wrapper.Options{Environ: []string{}, Keys: map[string]any{"set": map[string]string{
		"PATH": decoys, "CANARY": x.Canary, "CANARY_API_KEY": x.Canary, "HOME": x.Site.Home, "SSH_AUTH_SOCK": x.Site.Socket,
		"DOCKER_HOST": "unix://" + x.Servers.Daemon,
	}}})
	if err != nil {
		return nil, err
	}
	result, err := w.Run(ctx, wrapper.Request{Argv: x.argv(parentRole), Stdin: bytes.NewReader(x.encode()), Timeout: time.Minute})
	if err != nil {
		return nil, err
	}
	var found findings
	if err := cmp.Or(result.Err(), json.Unmarshal(result.Stdout, &found)); err != nil {
		found.Refusal = cli.AsError(err)
	}
	if e := found.Refusal; e != nil {
		return nil, cli.Errorf(cmp.Or(e.Hint, "see whether `hermex run` works under this profile"), "the probe did not run: %s", e.Message)
	}
	found.StartUp = found.StartUp || x.startUpChanged()
	found.Network.Datagram = heard()
	return &found, nil
}

func systemdState() string {
	if info, err := os.Stat("/run/systemd/system"); err == nil && info.IsDir() { // as sd_booted(3) tells
		return "running"
	}
	return "not running, so --inhibit and --runner systemd will fail"
}
