package wrapper

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// longestRedacted bounds the memory that the forms of one secret take.
const longestRedacted = 256 << 10

// redactable lists what must not come out: each secret, and each variable that looks like one, passed or not.
func (p *plan) redactable(stdin *Secret) (list []redact.Secret) {
	add := func(name, value string) {
		list = append(list, redact.Secret{Name: name, Value: []byte(value[:min(len(value), longestRedacted)])})
	}
	for _, name := range p.secretNames() {
		add(name, p.supply.secrets[name])
	}
	if stdin != nil {
		add("stdin", stdin.text())
	}
	guess := func(name, value string) {
		if len(value) < redact.MinLength || !policy.LooksSecret(name, value) || isPath(value) {
			return
		}
		add(name, value)
		if password := passwordInURL(value); password != "" {
			add(name, password)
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

// isPath must not take a key in base64 for a path because it starts with a slash.
func isPath(value string) bool {
	if strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || filepath.VolumeName(value) != "" {
		return true
	}
	rest, rooted := strings.CutPrefix(value, "/")
	top, _, _ := strings.Cut(rest, "/")
	if !rooted || top == "" {
		return false
	}
	_, err := os.Stat("/" + top)
	return err == nil || len(top) > 2 && strings.Trim(top, "abcdefghijklmnopqrstuvwxyz-_.") == ""
}

// passwordInURL is what a program prints once it has taken the address apart.
func passwordInURL(value string) string {
	_, rest, _ := strings.Cut(value, "://")
	_, password, _ := strings.Cut(rest[:max(strings.LastIndexByte(rest, '@'), 0)], ":")
	return password
}

// warnOfUnredacted names the declared secrets that redaction cannot cover.
func (p *plan) warnOfUnredacted() {
	if !p.profile.Redact {
		return
	}
	for _, name := range p.secretNames() {
		switch secret, fetched := p.supply.secrets[name]; {
		case fetched && len(strings.TrimSpace(secret)) < redact.MinLength:
			p.warn("make it longer, or move it to set or an env file if it is no secret", "secret %s is too short to be redacted", fault.Name(name))
		case len(secret) > longestRedacted:
			p.warn("keep the child from printing it", "secret %s is redacted only as far as its first 256 KiB", fault.Name(name))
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
		if isFile && p.purpose == toExec {
			// A copy, since Go ends a program whose own standard output is a broken pipe, and hermex has to clean up first.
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
	once   sync.Once
	err    error
}

func (f *filtered) Write(p []byte) (int, error) { return f.filter.Write(p) }

// Finish passes on what is held back. Package supervise calls it when the child has closed the stream.
func (f *filtered) Finish() error {
	f.once.Do(func() {
		if f.err = f.filter.Close(); f.own != nil {
			f.err = cmp.Or(f.err, f.own.Close())
		}
	})
	return f.err
}

// isBrokenPipe recognises a reader that has left, which the child learns of as it would without hermex.
func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
