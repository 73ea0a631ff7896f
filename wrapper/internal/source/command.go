package source

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// How long a secret's command may take if its profile has no timeout.
const commandTimeout, promptTimeout = 30 * time.Second, 5 * time.Minute

// unlockers open a store of secrets. A secret's command gets them under the profile keyring,
// which does not list them, so that `-p keyring` gives no child a key to everything.
var unlockers = []string{
	"SSH_AUTH_SOCK", "SOPS_AGE_KEY", "SOPS_AGE_KEY_CMD", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN",
	"OP_SERVICE_ACCOUNT_TOKEN", "OP_CONNECT_TOKEN", "BW_SESSION", "VAULT_TOKEN",
}

// A Command is the launch of a program that prints a secret.
type Command struct {
	Profile        *profile.Profile
	Argv           []string
	Stdout, Stderr io.Writer

	// Prompts leaves it in this process's job, where it can ask for a passphrase. Otherwise it is
	// supervised, so that its whole tree can be ended.
	Prompts bool
}

// A Runner carries out a Command. Its error is hermex's own, or says how the program has failed.
type Runner func(context.Context, Command) error

// CommandProfile returns the profile under which a secret's command runs, and that one's time-out, which is taken out of it.
func CommandProfile(s Set, source profile.Source) (*profile.Profile, time.Duration, error) {
	p, err := s.Manifest.Resolve([]string{cmp.Or(source.Profile, profile.Keyring)}, nil)
	if err != nil {
		return nil, 0, err
	}
	for _, inner := range p.Secrets {
		if inner.Command != nil {
			return nil, 0, fault.New("give that profile only files, credentials and variables", "its profile %s has a secret from a command itself", p.Name)
		}
	}
	keys := map[string]any{"timeout": "", "redact": false} // its output is the secret
	if p.Leftovers == "" && p.Home != "scratch" && !profile.HasProxy(p) {
		keys["leftovers"] = "keep" // gpg starts an agent, which is to outlive it
	}
	if p.Uses(profile.Keyring) {
		var allow []string
		for _, entry := range s.Environ {
			if name, _, _ := strings.Cut(entry, "="); slices.Contains(unlockers, name) || strings.HasPrefix(name, "OP_SESSION_") && isPlainName(name) {
				allow = append(allow, name)
			}
		}
		keys["allow"] = allow
	}
	extended, err := profile.Extend(s.Manifest, p, keys)
	return extended, p.Timeout, err
}

func isPlainName(name string) bool { return !strings.ContainsAny(name, ", \t\n?[*") }

// runCommand returns what a secret's command prints.
func runCommand(ctx context.Context, v Values, source profile.Source, run Runner) (string, error) {
	p, limit, err := CommandProfile(v.set, source)
	if err != nil {
		return "", err
	}
	prompts := osfile.HasTerminal() && profile.Unmet(p, way.Cmd) == ""
	if prompts {
		limit = cmp.Or(limit, promptTimeout)
	}
	limit = cmp.Or(limit, commandTimeout)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stdout, complaint := &boundedOutput{stop: cancel}, capture.New(16<<10)
	err = run(limited, Command{p, source.Command, stdout, complaint, prompts})

	output := stdout.data
	defer clear(output)
	switch {
	case len(output) > maxSecretSize:
		return "", secretTooLarge()
	case err == nil:
		return string(output), nil
	}
	// Show why it has failed, without what it printed as the secret or could have had as one.
	if text, _ := complaint.Bytes(); len(text) > 0 {
		filter := redact.New(append(unspeakable(v, nil, redact.MinLength), redact.Secret{Name: "output", Value: output[:min(len(output), longestRedacted)]})).NewWriter(os.Stderr)
		_, _ = filter.Write(append(bytes.TrimRight(text, "\n"), '\n')) // there is nowhere else to report to
		_ = filter.Close()
	}
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fault.New("see whether it waits for a passphrase, or give profile "+p.Name+" a longer timeout", "it has not finished after %v", limit).Because(limited.Err())
	case fault.FromPublic(err) != nil:
		return "", err
	}
	return "", fault.New("run it by hand; if it works there, name a profile that allows what it needs", "it has failed: %v", err).
		Because(nil) // an ExitError would pass for the child's
}

// A boundedOutput stops a command that prints more than a secret can be.
type boundedOutput struct {
	data []byte
	stop func()
}

func (b *boundedOutput) Write(p []byte) (int, error) {
	if len(b.data) > maxSecretSize {
		b.stop()
	} else {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}
