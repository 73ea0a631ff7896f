package redact

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// idle is how long a short tail waits for the rest of a secret. A person does not notice it.
	idle = 20 * time.Millisecond
	// maxChunk keeps the buffers small however much one Write is given.
	maxChunk = 64 << 10
	// longestNumber bounds the digits that are held back.
	longestNumber = 64
)

// Writer redacts one stream. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	dst     io.Writer
	set     *Set
	scanner scanner
	json    follower
	counts  map[string]int

	buf    []byte // It ends where the stream ends, and holds all that comes after done.
	out    []byte
	done   int64 // The stream up to here has been written or masked.
	masked span  // This is what the latest marker stands for.

	timer *time.Timer
	due   time.Time
	err   error
}

// NewWriter returns a Writer that writes to w. A tail that is released after a pause is written from
// another goroutine, so Writers that share w need it to be safe for concurrent use.
func (s *Set) NewWriter(w io.Writer) *Writer {
	return &Writer{dst: w, set: s, counts: map[string]int{}, scanner: scanner{automaton: newAutomaton(s.forms), filter: s.filter}}
}

// Write passes on all of p but a tail that starts a form. Once the underlying writer has failed,
// every call returns its error.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	n := 0
	for chunk := range slices.Chunk(p, maxChunk) {
		if w.err != nil {
			break
		}
		w.compact()
		w.buf = append(w.buf, chunk...)
		w.scanner.scan(w.buf, len(w.buf)-len(chunk))
		open := w.scanner.openTail().start
		if w.set.numeric { // a number gets its quote before its first digit
			ready := w.held(open)
			open -= int64(min(len(ready)-len(bytes.TrimRight(ready, inNumber)), longestNumber))
		}
		if w.emit(open, open-1); w.err == nil {
			n += len(chunk)
		}
	}
	if n > 0 && w.done < w.scanner.end {
		w.due = time.Now().Add(idle)
		if w.timer == nil {
			w.timer = time.AfterFunc(idle, w.release)
		} else {
			w.timer.Reset(idle)
		}
	}
	return n, w.err
}

// Counts returns how often each name has been replaced so far.
func (w *Writer) Counts() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.counts)
}

// release shows a short tail, which may be the end of a prompt. The scanner keeps its state, so the
// rest is masked if it does turn out to be a secret.
func (w *Writer) release() {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The timer may have fired while a Write held the lock, and that was no pause.
	if w.err == nil && !time.Now().Before(w.due) {
		long := w.scanner.longTail().start
		w.emit(long, long)
	}
}

// Close writes what was held back, and does not close the underlying writer. It masks a long tail,
// because that is what a child leaves when it is killed in the middle of a secret. A word is more
// likely the end of ordinary output, as postgres is also the start of an address.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	if w.err == errClosed {
		return nil
	}
	if w.err == nil {
		tail := w.scanner.longTail()
		tail.end = w.done + int64(len(bytes.TrimRight(w.held(w.scanner.end), "\r\n")))
		if start := max(tail.start, w.done); tail.end > start && (start > tail.start || !IsWord(string(w.held(tail.end)[start-w.done:]))) {
			w.scanner.mark(tail)
		}
		w.emit(w.scanner.end, w.scanner.end)
	}
	if w.err != nil {
		return w.err
	}
	w.err = errClosed
	return nil
}

var errClosed = errors.New("write to a closed redacting writer")

// emit writes the stream up to end, with a marker for each span that starts no later than lastStart.
// It makes one write, so that a line stays whole among the lines of other writers.
func (w *Writer) emit(end, lastStart int64) {
	out, s := w.out[:0], &w.scanner
	for ; len(s.spans) > 0 && s.spans[0].start <= lastStart; s.spans = s.spans[1:] {
		next, marker := s.spans[0], ""
		if continued := w.done == w.masked.end && next.start < w.masked.end && next.secret == w.masked.secret; !continued {
			out = w.json.pass(out, w.take(next.start))
			name := w.set.names[next.secret]
			marker = "[redacted:" + name + "]"
			w.counts[name]++
		}
		out, w.masked = w.json.mask(out, w.take(next.end), marker), next
	}
	ready := w.take(end)
	if len(out) > 0 || w.json.closing != "" {
		w.out = w.json.pass(out, ready)
		ready = w.out
	} else {
		w.json.read(ready)
	}
	if len(ready) > 0 {
		var n int
		if n, w.err = w.dst.Write(ready); w.err == nil && n < len(ready) {
			w.err = io.ErrShortWrite
		}
	}
}

// held returns the bytes from done up to end.
func (w *Writer) held(end int64) []byte {
	rest := w.buf[len(w.buf)-int(w.scanner.end-w.done):]
	return rest[:max(end-w.done, 0)]
}

// take is held, and counts those bytes as done.
func (w *Writer) take(end int64) []byte {
	taken := w.held(end)
	w.done += int64(len(taken))
	return taken
}

// compact waits until it frees half of the buffer, so that a long tail is not copied at every write.
func (w *Writer) compact() {
	if keep := max(int(w.scanner.end-w.done), lookBehind); len(w.buf) >= 2*keep {
		w.buf = w.buf[:copy(w.buf, w.buf[len(w.buf)-keep:])]
	}
}
