package launch

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// redactOutput puts a filter before each stream of a launch that is not a terminal.
func redactOutput(l *Call, values source.Values) (filters []*filtered, err error) {
	set := redact.New(source.Redactable(values))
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
