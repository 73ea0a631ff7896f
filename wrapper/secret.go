package wrapper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

const (
	maxSecretSize = 8 << 20
	redacted      = "[redacted]"
)

// A Secret is bytes for a child's standard input. It prints, logs and marshals as [redacted].
// It is safe for concurrent use, and copies share the bytes.
type Secret struct {
	// fmt prints an unexported field without calling its methods, but it cannot see into a function.
	open func() *vault
}

type vault struct {
	sync.Mutex
	data  []byte
	wiped bool
}

// NewSecret copies data, which the caller should then clear.
func NewSecret(data []byte) *Secret { return holdSecret(bytes.Clone(data)) }

func holdSecret(data []byte) *Secret {
	v := &vault{data: data}
	return &Secret{func() *vault { return v }}
}

// ReadSecret reads a file of up to 8 MiB, byte for byte: a last newline stays.
func ReadSecret(path string) (*Secret, error) {
	secret, err := readSecret(context.Background(), path, unreadableSecret(path))
	return secret, fault.Public(err)
}

// readSecret waits for a pipe's writer until ctx ends.
func readSecret(ctx context.Context, path string, describe func(error) error) (*Secret, error) {
	unreadable := func(err error) error {
		if errors.Is(err, ctx.Err()) {
			return ctx.Err()
		}
		return describe(err)
	}
	f, err := openUntil(ctx, path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	data := make([]byte, 0, 4096)
	for len(data) <= maxSecretSize {
		if len(data) == cap(data) { // grown by hand, to leave no copy behind
			larger := append(make([]byte, 0, min(4*len(data), maxSecretSize+1)), data...)
			clear(data)
			data = larger
		}
		n, err := f.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			return holdSecret(data), nil
		}
		if err != nil {
			clear(data)
			return nil, unreadable(err)
		}
	}
	clear(data)
	return nil, secretTooLarge()
}

func unreadableSecret(label string) func(error) error {
	return func(err error) error {
		return fault.New("name a file that you can read", "cannot read the secret in %s: %v", label, fault.Cause(err))
	}
}

func secretTooLarge() error {
	return fault.New("check that this is the right source; for larger data, redirect standard input", "the secret is larger than the limit of 8 MiB")
}

// lock returns the bytes, locked. The zero Secret counts as wiped.
func (s Secret) lock() *vault {
	v := &vault{wiped: true}
	if s.open != nil {
		v = s.open()
	}
	v.Lock()
	return v
}

func (s Secret) text() string {
	v := s.lock()
	defer v.Unlock()
	return string(v.data)
}

func (s Secret) clone() *Secret {
	v := s.lock()
	defer v.Unlock()
	if v.wiped {
		return &Secret{}
	}
	return NewSecret(v.data)
}

// Wipe zeroes the bytes. A later request with this Secret is refused.
func (s Secret) Wipe() {
	v := s.lock()
	defer v.Unlock()
	clear(v.data)
	v.data, v.wiped = nil, true
}

func (Secret) String() string { return redacted }

// Format redacts under every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue redacts for log/slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText redacts for JSON, TOML, XML and the like.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// check refuses a launch that would show the secret in /proc, or that could not deliver it.
func (s Secret) check(args []string, untrusted map[string]string) error {
	v := s.lock()
	defer v.Unlock()
	switch {
	case v.wiped:
		return fault.New("wipe a secret after its last use", "the secret has been wiped")
	case len(v.data) > maxSecretSize:
		return secretTooLarge()
	}
	const hint = "have the program read it from standard input, where it already is"
	core := bytes.TrimSpace(v.data)
	for i, arg := range args {
		if shows(arg, core) {
			return fault.New(hint, "argument %d holds the secret, where any user could read it", i)
		}
	}
	for name, value := range untrusted {
		if shows(value, core) {
			return fault.New(hint, "variable %s holds the secret", fault.Name(name))
		}
	}
	return nil
}

func shows(text string, secret []byte) bool {
	const byChance = 4 // anything shorter turns up inside ordinary words
	if len(secret) < byChance {
		return len(secret) > 0 && text[strings.LastIndexByte(text, '=')+1:] == string(secret)
	}
	return bytes.Contains([]byte(text), secret)
}

type secretReader struct {
	secret Secret
	offset int
}

func (r *secretReader) Read(p []byte) (int, error) {
	v := r.secret.lock()
	defer v.Unlock()
	switch {
	case v.wiped:
		return 0, errors.New("the secret was wiped while in use")
	case r.offset == len(v.data):
		return 0, io.EOF
	}
	n := copy(p, v.data[r.offset:])
	r.offset += n
	return n, nil
}
