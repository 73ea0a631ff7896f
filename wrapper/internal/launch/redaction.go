package launch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// redactOutput puts a filter before each stream of a launch that is not a terminal.
func redactOutput(l *Call, values source.Values, env []string) (filters []*filtered, err error) {
	set := redact.New(source.Redactable(values, l.Dir))
	if set.Empty() {
		return nil, nil
	}
	together := sameStream(l.Stdout, l.Stderr) // one filter then keeps their order
	for _, stream := range []*io.Writer{&l.Stdout, &l.Stderr} {
		file, isFile := (*stream).(*os.File)
		switch {
		case isFile && osfile.IsTerminal(file):
			continue
		case together && len(filters) > 0:
			*stream = filters[0]
			continue
		}
		f := &filtered{}
		if isFile {
			f.unreported = isJournalOrDevice(file, env)
			// A copy, since the caller of Start may close its own, and Go ends a program whose standard output is a broken pipe.
			if f.own, err = osfile.Duplicate(file); err != nil {
				return filters, fault.New("check the limit on descriptors", "cannot redact the child's output: %v", err)
			}
			*stream = f.own
		}
		f.filter = set.NewWriter(*stream)
		*stream, filters = f, append(filters, f)
	}
	return filters, nil
}

// isJournalOrDevice knows the places where a marker damages no data. In the journal it is what the operator has asked for.
func isJournalOrDevice(file *os.File, env []string) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 || stderrIsJournal(environ.Get(env, "JOURNAL_STREAM")) && sameStream(file, os.Stderr)
}

// summarize returns the line that tells of what has been redacted, or nil.
func summarize(filters []*filtered) *fault.Error {
	const mostNames = 10
	counts := map[string]int{}
	for _, f := range filters {
		for name, count := range f.filter.Counts() {
			if !f.unreported {
				counts[name] += count
			}
		}
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, fmt.Sprintf("%s (%d)", fault.Name(name), counts[name]))
	}
	if len(list) == 0 {
		return nil
	} else if len(list) > mostNames {
		list = append(list[:mostNames], fmt.Sprintf("and %d more", len(list)-mostNames))
	}
	return fault.New("", "redacted in the child's output: %s", strings.Join(list, ", "))
}

func sameStream(a, b io.Writer) bool {
	fileA, isFile := a.(*os.File)
	if fileB, both := b.(*os.File); both && isFile {
		infoA, errA := fileA.Stat()
		infoB, errB := fileB.Stat()
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return supervise.SameWriter(a, b)
}

// A filtered is one stream of the child behind a filter.
type filtered struct {
	filter     *redact.Writer
	own        *os.File // the destination, if it is to be closed with the stream
	unreported bool
	binary     atomic.Bool
	once       sync.Once
	err        error
}

func (f *filtered) Write(p []byte) (int, error) {
	if !f.binary.Load() && bytes.IndexByte(p, 0) >= 0 {
		f.binary.Store(true)
	}
	return f.filter.Write(p)
}

// damaged reports whether a marker has gone into something like an archive, which it then no longer is.
func (f *filtered) damaged() bool { return f.binary.Load() && len(f.filter.Counts()) > 0 }

// Finish passes on what is held back. Package supervise calls it when the child has closed the stream.
func (f *filtered) Finish() error {
	f.once.Do(func() {
		if f.err = f.filter.Close(); f.own != nil {
			f.err = cmp.Or(f.err, f.own.Close())
		}
	})
	return f.err
}
