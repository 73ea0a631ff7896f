package redact

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// idle is how long a short tail waits for the rest of a secret. A person does not notice it.
	idle = 20 * time.Millisecond
	// maxChunk keeps the buffers small however much one Write is given.
	maxChunk = 64 << 10
)

// Writer redacts one stream. It is safe for concurrent use.
type Writer struct {
	mu      sync.Mutex
	dst     io.Writer
	names   []string
	scanner scanner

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
	return &Writer{dst: w, names: s.names, scanner: scanner{automaton: newAutomaton(s.forms), filter: s.filter}}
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

// Changed reports whether anything has been replaced so far.
func (w *Writer) Changed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.masked.end > 0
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
// because that is what a child leaves when it is killed in the middle of a secret.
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
		if tail.end > max(tail.start, w.done) {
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
		next := s.spans[0]
		continued := w.done == w.masked.end && next.start < w.masked.end && next.secret == w.masked.secret
		if !continued {
			out = append(out, w.held(next.start)...)
			out = append(append(append(out, "[redacted:"...), w.names[next.secret]...), ']')
		}
		w.done, w.masked = max(w.done, next.end), next
	}
	ready := w.held(end)
	w.done = max(w.done, end)
	if len(out) > 0 {
		w.out = append(out, ready...) //nolint:gocritic // out is w.out, grown
		ready = w.out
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

// compact waits until it frees half of the buffer, so that a long tail is not copied at every write.
func (w *Writer) compact() {
	if keep := max(int(w.scanner.end-w.done), lookBehind); len(w.buf) >= 2*keep {
		w.buf = w.buf[:copy(w.buf, w.buf[len(w.buf)-keep:])]
	}
}
