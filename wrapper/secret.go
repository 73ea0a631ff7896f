package wrapper

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

const redacted = "[redacted]"

// A Secret is bytes for a child's standard input, or for one of its descriptors. It prints, logs and
// marshals as [redacted]. It is safe for concurrent use, and copies share the bytes.
type Secret struct {
	// fmt prints an unexported field without calling its methods, but it cannot see into a function.
	open func() *source.Secret
}

// NewSecret copies data, which the caller should then clear.
func NewSecret(data []byte) *Secret { return box(source.NewSecret(bytes.Clone(data))) }

// ReadSecret reads a file of up to 8 MiB, byte for byte: a last newline stays.
func ReadSecret(path string) (*Secret, error) {
	secret, err := source.ReadSecret(path)
	if err != nil {
		return nil, fault.Public(err)
	}
	return box(secret), nil
}

func box(secret *source.Secret) *Secret { return &Secret{func() *source.Secret { return secret }} }

// unbox is nil for nil. The zero Secret counts as wiped.
func (s *Secret) unbox() *source.Secret {
	switch {
	case s == nil:
		return nil
	case s.open == nil:
		return new(source.Secret)
	}
	return s.open()
}

// Wipe zeroes the bytes. A later request with this Secret is refused.
func (s Secret) Wipe() { s.unbox().Wipe() }

func (Secret) String() string { return redacted }

// Format redacts under every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// LogValue redacts for log/slog.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText redacts for JSON, TOML, XML and the like.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
