package proxy

import (
	"io"
	"net"
	"sync"
	"time"
)

// pause is how long the end of a write waits for the rest of a value. One that ends a line never waits.
const pause = 20 * time.Millisecond

// A filter replaces values in a stream, also across writes. It is safe for concurrent use.
type filter struct {
	forms *forms
	to    io.Writer

	mu     sync.Mutex
	recent []byte // the end of the stream as it came: what is held back, and enough before that to find a form
	held   int
	timer  *time.Timer
	due    time.Time
	err    error
}

func (f *filter) Write(p []byte) (int, error) { return f.write(p, false) }

// write holds nothing back of the last write.
func (f *filter) write(p []byte, last bool) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.recent, f.held = append(f.recent, p...), f.held+len(p)
	if last {
		f.emit(0)
	} else {
		f.emit(f.forms.openTail(f.recent))
	}
	if f.err != nil {
		return 0, f.err
	}
	if f.held > 0 {
		if f.due = time.Now().Add(pause); f.timer == nil {
			f.timer = time.AfterFunc(pause, f.release)
		} else {
			f.timer.Reset(pause)
		}
	}
	return len(p), nil
}

// emit passes on all but the last keep bytes.
func (f *filter) emit(keep int) {
	if end := len(f.recent); f.held > keep && f.err == nil {
		_, f.err = f.to.Write(f.forms.clean(f.recent)[end-f.held : end-keep])
		f.held = keep
	}
	if needed := f.held + f.forms.longest(); len(f.recent) > needed {
		f.recent = f.recent[:copy(f.recent, f.recent[len(f.recent)-needed:])]
	}
}

// release ends the wait. If it was a value after all, its rest is still replaced.
func (f *filter) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !time.Now().Before(f.due) { // or a write came while the timer fired
		f.emit(f.forms.tellingTail(f.recent))
	}
}

// stop drops what is held back. Nothing is written afterwards.
func (f *filter) stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err = net.ErrClosed; f.timer != nil {
		f.timer.Stop()
	}
}
