package testkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
)

// GCPercent is the GOGC for Go's own tools, which keep nearly all that they allocate. It saves a quarter of their time.
const GCPercent = 400

// Go runs the go command in the package's folder, with this machine's settings for it and no cgo.
// If the first argument is "build" and the test runs with -race, the program gets the race
// detector, which needs cgo. [Run] collects its reports.
func Go(args ...string) error {
	if args[0] == "build" {
		return build("", args[1:])
	}
	return goCommand("0", args)
}

func build(ldflags string, args []string) error {
	if err := hideInherited(); err != nil {
		return err
	}
	// Without debugging information, a link takes half as long.
	if ldflags += " -w"; Racing() {
		return buildWithDetector(ldflags, args)
	}
	return goCommand("0", append([]string{"build", "-ldflags", ldflags}, args...))
}

// GoOutput runs a go command that builds nothing of the project, and returns what it prints.
func GoOutput(args ...string) (string, error) { return runGo("0", args) }

func goCommand(cgo string, args []string) error {
	_, err := runGo(cgo, args)
	return err
}

func runGo(cgo string, args []string) (string, error) {
	var allow []string
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GO") || strings.HasPrefix(name, "XDG_") {
			allow = append(allow, name)
		}
	}
	w, err := wrapper.Open(wrapper.Options{
		Profiles: []string{"tls", "proxy", "tmp"},
		Keys:     map[string]any{"allow": append(allow, "HOME"), "set": map[string]string{"CGO_ENABLED": cgo, "GOGC": strconv.Itoa(GCPercent)}},
	})
	if err != nil {
		return "", err
	}
	out, err := w.Command(context.Background(), "go", args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return string(out), nil
}

// Build puts the packages' programs in a new folder that any user may read. They look for the
// system manifest and the packaged one in that folder, as system.toml and packaged.toml.
// They get the race detector as in [Go].
func Build(packaged bool, packages ...string) (dir string, err error) {
	if dir, err = os.MkdirTemp("", "hermex-test-"); err != nil {
		return "", err
	}
	const cli = "-X github.com/hermex-dev/hermex/cmd/internal/cli."
	flags := cli + "systemManifest=" + dir + "/system.toml"
	if packaged {
		flags += " " + cli + "packagedManifest=" + dir + "/packaged.toml"
	}
	return dir, errors.Join(os.Chmod(dir, 0o755), build(flags, append([]string{"-o", dir + "/"}, packages...)))
}
