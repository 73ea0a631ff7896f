// Package cli holds what the hermex commands share: flags, the choice of manifest, and how errors are shown.
package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// SystemManifest is where hermex looks first.
const SystemManifest = "/etc/hermex/manifest.toml"

// Set by the linker, for packages and tests.
var (
	systemManifest   = SystemManifest
	packagedManifest string
)

// Exit statuses of the commands themselves.
const (
	Finding = 1
	Failed  = 125
)

// ErrFinding ends a command with status 1 after it has printed what it found.
var ErrFinding = errors.New("finding")

// Errorf returns a cause and its fix, with status 125.
func Errorf(hint, format string, args ...any) *wrapper.Error {
	return &wrapper.Error{Message: fmt.Sprintf(format, args...), Hint: hint, Status: Failed}
}

// AsError returns err as a cause and a fix.
func AsError(err error) *wrapper.Error {
	var e *wrapper.Error
	if errors.As(err, &e) {
		return e
	}
	return Errorf("", "%v", err)
}

// Because returns what went wrong, followed by err as its cause, with err's fix and status 125.
func Because(err error, format string, args ...any) *wrapper.Error {
	cause := AsError(err)
	return Errorf(cause.Hint, "%s: %s", fmt.Sprintf(format, args...), cause.Message)
}

const causePrefix, hintPrefix = "hermex: ", "hermex: hint: "

// Report prints an error and returns the status to exit with.
func Report(w io.Writer, err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrFinding):
		return Finding
	}
	e := AsError(err)
	fmt.Fprintln(w, causePrefix+e.Message)
	if e.Hint != "" {
		fmt.Fprintln(w, hintPrefix+e.Hint)
	}
	return e.Status
}

// ReadReport returns the last cause and the last fix that another hermex has printed with Report.
func ReadReport(stderr []byte) (e wrapper.Error) {
	for line := range strings.Lines(string(stderr)) {
		if text, found := strings.CutPrefix(strings.TrimSpace(line), hintPrefix); found {
			e.Hint = text
		} else if text, found := strings.CutPrefix(strings.TrimSpace(line), causePrefix); found {
			e.Message = text
		}
	}
	return e
}

// Warn prints what does not stop a command.
func Warn(w io.Writer, warnings ...*wrapper.Error) {
	for _, e := range warnings {
		Report(w, Because(e, "warning"))
	}
}

// Word makes something that a user typed safe to repeat: what follows an = may be a value.
func Word(text string) string {
	if before, _, found := strings.Cut(text, "="); found {
		text = before + "=…"
	}
	return strconv.Quote(text)
}

// Printable quotes a name that could disturb a terminal or a table.
func Printable(text string) string {
	if quoted := strconv.Quote(text); strings.Count(quoted, `\`) > 2*strings.Count(text, `\`)+strings.Count(text, `"`) {
		return quoted
	}
	return text
}

// Within reports whether path is the folder or lies below it. It follows no links.
func Within(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// Logger logs to the journal when standard error is the journal, and else to standard error.
func Logger() *slog.Logger {
	if journal := systemd.Journal(); journal != nil {
		return slog.New(journal)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
}
