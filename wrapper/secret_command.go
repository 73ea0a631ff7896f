package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

const (
	keyring = "keyring"

	// How long a secret's command may take if its profile has no timeout.
	commandTimeout, promptTimeout = 30 * time.Second, 5 * time.Minute
)

// unlockers open a store of secrets. A secret's command gets them under the profile keyring,
// which does not list them, so that `-p keyring` gives no child a key to everything.
var unlockers = []string{
	"SSH_AUTH_SOCK", "SOPS_AGE_KEY", "SOPS_AGE_KEY_CMD", "GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN",
	"OP_SERVICE_ACCOUNT_TOKEN", "OP_CONNECT_TOKEN", "BW_SESSION", "VAULT_TOKEN",
}

// helper returns what starts a secret's command.
func (p *plan) helper(s manifest.Source) (*Wrapper, error) {
	w, err := Open(Options{Manifest: p.manifest, Profiles: []string{cmp.Or(s.Profile, keyring)}, Environ: p.environ, Logger: p.logger, Proxy: p.proxyProgram})
	if err != nil {
		return nil, err
	}
	for _, inner := range w.profile.Secrets {
		if inner.Command != nil {
			return nil, fault.New("give that profile only files, credentials and variables", "its profile %s has a secret from a command itself", w.profile.Name)
		}
	}
	keys := map[string]any{"redact": false} // its output is the secret
	if w.profile.Leftovers == "" && w.profile.Home == "" && !hasHosts(w.profile) {
		keys["leftovers"] = "keep" // gpg starts an agent, which is to outlive it
	}
	if prof.UsesBuiltIn(w.profile, keyring) {
		var allow []string
		for _, entry := range p.environ {
			if name, _, _ := strings.Cut(entry, "="); slices.Contains(unlockers, name) || strings.HasPrefix(name, "OP_SESSION_") && isPlainName(name) {
				allow = append(allow, name)
			}
		}
		keys["allow"] = allow
	}
	return w.With(keys)
}

func isPlainName(name string) bool { return !strings.ContainsAny(name, ", \t\n?[*") }

// checkCommand is the plan's part.
func (p *plan) checkCommand(s manifest.Source) error {
	w, err := p.helper(s)
	if err == nil && p.here() {
		_, err = w.plan(order{req: Request{Argv: s.Command}, explaining: p.explaining})
	}
	return err
}

// runCommand returns what a secret's command prints.
func (p *plan) runCommand(ctx context.Context, s manifest.Source) (string, error) {
	w, err := p.helper(s)
	if err != nil {
		return "", err
	}
	limit := w.profile.Timeout
	if w, err = w.With(map[string]any{"timeout": ""}); err != nil {
		return "", err
	}
	stdout, complaint := &boundedOutput{}, capture.New(16<<10)
	req := Request{Argv: s.Command, Stdout: stdout, Stderr: complaint}
	run := w.runApart
	if hasTerminal() && prof.Unmet(w.profile, way.Cmd) == "" {
		run, limit = w.runOnTerminal, cmp.Or(limit, promptTimeout)
	}
	limit = cmp.Or(limit, commandTimeout)
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stdout.stop = cancel
	err = run(limited, req)

	output := stdout.data
	defer clear(output)
	switch {
	case len(output) > maxSecretSize:
		return "", secretTooLarge()
	case err == nil:
		return string(output), nil
	}
	p.passOnComplaint(complaint, output)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fault.New("see whether it waits for a passphrase, or give profile "+w.profile.Name+" a longer timeout", "it has not finished after %v", limit).Because(limited.Err())
	case errors.As(err, new(*Error)):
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

// runApart can end the command's whole tree, and gives it no terminal.
func (w *Wrapper) runApart(ctx context.Context, req Request) error {
	result, err := w.Run(ctx, req)
	if err != nil {
		return err
	}
	result.program = "" // the message has it already
	return result.Err()
}

// runOnTerminal leaves the command in this process's job, where it can ask for a passphrase.
func (w *Wrapper) runOnTerminal(ctx context.Context, req Request) error {
	cmd := w.Command(ctx, req.Argv[0], req.Argv[1:]...)
	cmd.Stdout, cmd.Stderr = req.Stdout, req.Stderr
	if isTerminal(os.Stderr) {
		cmd.Stdin, cmd.Stderr = os.Stderr, os.Stderr // pass tells gpg's agent the terminal that is its input
	}
	cmd.Cancel = func() error { return supervise.TerminateTree(cmd.Process) }
	cmd.WaitDelay = time.Second // a daemon may hold its output open
	restore := supervise.SaveTerminal()
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		restore()
		return err
	}
	return nil
}

// passOnComplaint shows why a command has failed, without what it printed as the secret or could have had as one.
func (p *plan) passOnComplaint(complaint *capture.Buffer, output []byte) {
	text, _ := complaint.Bytes()
	if len(text) == 0 {
		return
	}
	secrets := append(p.redactable(nil), redact.Secret{Name: "output", Value: output[:min(len(output), longestRedacted)]})
	filter := redact.New(secrets).NewWriter(os.Stderr)
	_, _ = io.Copy(filter, bytes.NewReader(append(bytes.TrimRight(text, "\n"), '\n'))) // there is nowhere else to report to
	_ = filter.Close()
}
