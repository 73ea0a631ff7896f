package wrapper

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
)

// longestRedacted bounds the memory that the forms of one secret take.
const longestRedacted = 256 << 10

// redactable lists what must not come out: each secret, and each variable that looks like one, passed or not.
func (p *plan) redactable(stdin *Secret) (list []redact.Secret) {
	add := func(name, value string) {
		value = value[:min(len(value), longestRedacted)]
		for _, text := range append([]string{value}, secretParts(value)...) {
			list = append(list, redact.Secret{Name: name, Value: []byte(text)})
		}
	}
	for _, name := range p.secretNames() {
		add(name, p.supply.secrets[name])
	}
	if stdin != nil {
		add("stdin", stdin.text())
	}
	guess := func(name, value string) {
		if len(value) >= redact.MinLength && isLikelySecret(name, value) {
			add(name, value)
		}
	}
	for _, file := range p.supply.files {
		for _, entry := range file.entries {
			guess(entry.Name, entry.Value)
		}
	}
	for name, value := range p.profile.Set {
		guess(name, value.Text)
	}
	for _, entry := range p.environ {
		name, value, _ := strings.Cut(entry, "=")
		guess(name, value)
	}
	return list
}

// warnOfUnredacted names the declared secrets that redaction cannot cover.
func (p *plan) warnOfUnredacted() {
	if !p.profile.Redact {
		return
	}
	for _, name := range p.secretNames() {
		switch secret, fetched := p.supply.secrets[name]; {
		case fetched && len(strings.TrimSpace(secret)) < redact.MinLength:
			p.warn("make it longer, or move it to set if it is no secret", "secret %s is too short to be redacted", fault.Name(name))
		case len(secret) > longestRedacted:
			p.warn("keep the child from printing it", "secret %s is redacted only as far as its first 256 KiB", fault.Name(name))
		}
	}
	for _, file := range p.supply.files {
		for _, e := range file.entries {
			if e.Value != "" && len(e.Value) < redact.MinLength && isLikelySecret(e.Name, e.Value) {
				p.warn("make it longer, if it is a secret", "%s: %s looks secret, and is too short to be redacted", file.label, fault.Name(e.Name))
			}
		}
	}
}

// redactOutput puts a filter before each stream of a launch that is not a terminal.
func (p *plan) redactOutput(l *Launch, stdin *Secret) (filters []*filtered, err error) {
	set := redact.New(p.redactable(stdin))
	if set.Empty() {
		return nil, nil
	}
	together := sameStream(l.Stdout, l.Stderr) // one filter then keeps their order
	for _, stream := range []*io.Writer{&l.Stdout, &l.Stderr} {
		file, isFile := (*stream).(*os.File)
		switch {
		case isFile && isTerminal(file):
			continue
		case together && len(filters) > 0:
			*stream = filters[0]
			continue
		}
		f := &filtered{}
		if isFile {
			// A copy, since the caller of Start may close its own, and Go ends a program whose standard output is a broken pipe.
			if f.own, err = duplicate(file); err != nil {
				return filters, fault.New("check the limit on descriptors", "cannot redact the child's output: %v", err)
			}
			*stream = f.own
		}
		f.filter = set.NewWriter(*stream)
		*stream, filters = f, append(filters, f)
	}
	return filters, nil
}

func sameStream(a, b io.Writer) (same bool) {
	fileA, isFile := a.(*os.File)
	if fileB, both := b.(*os.File); both && isFile {
		infoA, errA := fileA.Stat()
		infoB, errB := fileB.Stat()
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	defer func() { _ = recover() }() // not every type can be compared
	return a == b
}

// A filtered is one stream of the child behind a filter.
type filtered struct {
	filter *redact.Writer
	own    *os.File // the destination, if it is to be closed with the stream
	binary atomic.Bool
	once   sync.Once
	err    error
}

func (f *filtered) Write(p []byte) (int, error) {
	if !f.binary.Load() && bytes.IndexByte(p, 0) >= 0 {
		f.binary.Store(true)
	}
	return f.filter.Write(p)
}

// damaged reports whether a marker has gone into something like an archive, which it then no longer is.
func (f *filtered) damaged() bool { return f.binary.Load() && f.filter.Changed() }

// Finish passes on what is held back. Package supervise calls it when the child has closed the stream.
func (f *filtered) Finish() error {
	f.once.Do(func() {
		if f.err = f.filter.Close(); f.own != nil {
			f.err = cmp.Or(f.err, f.own.Close())
		}
	})
	return f.err
}
