// Package capture keeps the start and the end of a stream of any length, and lets one reader follow it.
package capture

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
)

// ErrCut is what Read returns, once, where it has to pass over bytes that are no longer kept.
var ErrCut = errors.New("the reader has fallen behind, and some output is lost")

// A Buffer holds at most its limit: the first half, and the most recent half. It is safe for concurrent use.
type Buffer struct {
	mu      sync.Mutex
	changed sync.Cond
	limit   int
	head    []byte
	tail    []byte // a ring once it is full
	next    int    // the ring's oldest byte
	total   int64
	read    int64 // how far Read has come
	closed  bool
}

// New returns an empty Buffer. The limit is positive.
func New(limit int) *Buffer {
	b := &Buffer{limit: limit}
	b.changed.L = &b.mu
	return b
}

// Write never waits for the reader.
func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.changed.Broadcast()
	written := len(p)
	b.total += int64(written)
	tailSize := b.limit - b.limit/2
	b.head, p = fill(b.head, p, b.limit/2)
	b.tail, p = fill(b.tail, p, tailSize)
	for p = p[max(0, len(p)-tailSize):]; len(p) > 0; {
		n := copy(b.tail[b.next:], p)
		b.next, p = (b.next+n)%tailSize, p[n:]
	}
	return written, nil
}

func fill(part, p []byte, size int) (filled, rest []byte) {
	n := min(len(p), size-len(part))
	return append(part, p[:n]...), p[n:]
}

// Read returns what has been written since the last Read, and waits if there is nothing yet.
func (b *Buffer) Read(p []byte) (n int, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.read == b.total && !b.closed && len(p) > 0 {
		b.changed.Wait()
	}
	switch oldest := b.total - int64(len(b.tail)); {
	case len(p) == 0:
	case b.read == b.total:
		return 0, io.EOF
	case b.read < int64(len(b.head)):
		n = copy(p, b.head[b.read:])
	case b.read < oldest:
		b.read = oldest
		return 0, ErrCut
	default:
		from := (b.next + int(b.read-oldest)) % len(b.tail)
		n = copy(p, b.tail[from:min(len(b.tail), from+int(b.total-b.read))])
	}
	b.read += int64(n)
	return n, nil
}

// End lets Read return io.EOF.
func (b *Buffer) End() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.changed.Broadcast()
}

// Bytes returns the head and the tail joined, and how many bytes were cut from between them.
func (b *Buffer) Bytes() (kept []byte, cut int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept = slices.Concat(b.head, b.tail[b.next:], b.tail[:b.next])
	return kept, b.total - int64(len(kept))
}

// Tail returns the last lines that are kept whole, up to a size. A part of a line could be a part
// of a secret, which no search would find.
func (b *Buffer) Tail(size int) string {
	kept, cut := b.Bytes()
	start := max(0, len(kept)-size)
	if cut > 0 {
		start = max(start, b.limit/2)
	}
	if cut == 0 && start == 0 {
		return string(kept)
	}
	_, lines, _ := strings.Cut(string(kept[start:]), "\n")
	return lines
}
