package source

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

const (
	maxSecretSize = 8 << 20
	byChance      = 4 // anything shorter turns up inside ordinary words
)

// A Secret is bytes that can be wiped. It is safe for concurrent use.
type Secret struct {
	mu    sync.Mutex
	data  []byte
	whole bool // so the zero Secret counts as wiped
}

// NewSecret takes data over.
func NewSecret(data []byte) *Secret { return &Secret{data: data, whole: true} }

// ReadSecret reads a file of up to 8 MiB, byte for byte.
func ReadSecret(path string) (*Secret, error) {
	return readFile(context.Background(), path, func(err error) error { return unreadableSecret(path, err) })
}

func readFile(ctx context.Context, path string, describe func(error) error) (*Secret, error) {
	secret, err := readPast(ctx, path, maxSecretSize, describe)
	if err == nil && len(secret.data) > maxSecretSize {
		secret.Wipe()
		return nil, secretTooLarge()
	}
	return secret, err
}

// readPast reads at most one byte more than the limit. It waits for a pipe's writer until ctx ends.
func readPast(ctx context.Context, path string, limit int, describe func(error) error) (*Secret, error) {
	unreadable := func(err error) error {
		if errors.Is(err, ctx.Err()) {
			return ctx.Err()
		}
		return describe(err)
	}
	f, err := osfile.OpenUntil(ctx, path)
	if err != nil {
		return nil, unreadable(err)
	}
	defer f.Close()
	data := make([]byte, 0, 4096)
	for len(data) <= limit {
		if len(data) == cap(data) { // grown by hand, to leave no copy behind
			larger := append(make([]byte, 0, min(4*len(data), limit+1)), data...)
			clear(data)
			data = larger
		}
		n, err := f.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			clear(data)
			return nil, unreadable(err)
		}
	}
	return NewSecret(data), nil
}

func unreadableSecret(label string, err error) error {
	return fault.New("name a file that you can read", "cannot read the secret in %s: %v", label, fault.Cause(err))
}

func secretTooLarge() error {
	return fault.New("check that this is the right source; for larger data, redirect standard input", "the secret is larger than the limit of 8 MiB")
}

// Use lends the bytes to a function.
func (s *Secret) Use(use func(data []byte)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(s.data)
}

// Text returns a copy that cannot be wiped.
func (s *Secret) Text() (text string) {
	s.Use(func(data []byte) { text = string(data) })
	return text
}

// IsEmpty is true for nil too.
func (s *Secret) IsEmpty() (empty bool) {
	if empty = s == nil; !empty {
		s.Use(func(data []byte) { empty = len(data) == 0 })
	}
	return empty
}

// clone lets the caller of Start wipe its own.
func (s *Secret) clone() (second *Secret) {
	if s != nil {
		s.Use(func(data []byte) { second = &Secret{data: bytes.Clone(data), whole: s.whole} })
	}
	return second
}

// Wipe zeroes the bytes.
func (s *Secret) Wipe() {
	s.Use(func(data []byte) {
		clear(data)
		s.data, s.whole = nil, false
	})
}

// Check refuses a launch that would show the secret in /proc, or that could not deliver it.
func (s *Secret) Check(args []string, untrusted map[string]string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case !s.whole:
		return fault.New("wipe a secret after its last use", "the secret has been wiped")
	case len(s.data) > maxSecretSize:
		return secretTooLarge()
	}
	const hint = "have the program read it from standard input or its descriptor, where it already is"
	core := bytes.TrimSpace(s.data)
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
	if len(secret) < byChance {
		return len(secret) > 0 && text[strings.LastIndexByte(text, '=')+1:] == string(secret)
	}
	return bytes.Contains([]byte(text), secret)
}

// Reader reads the bytes from their start.
func (s *Secret) Reader() io.Reader { return &secretReader{secret: s} }

type secretReader struct {
	secret *Secret
	offset int
}

func (r *secretReader) Read(p []byte) (n int, err error) {
	r.secret.Use(func(data []byte) {
		switch {
		case !r.secret.whole:
			err = errors.New("the secret was wiped while in use")
		case r.offset == len(data):
			err = io.EOF
		default:
			n = copy(p, data[r.offset:])
			r.offset += n
		}
	})
	return n, err
}
