// Package capture keeps the start and the end of a stream of any length.
package capture

import "slices"

// A Buffer holds at most its limit: the first half, and the most recent half.
type Buffer struct {
	limit int
	head  []byte
	tail  []byte // a ring once it is full
	next  int    // the ring's oldest byte
	total int64
}

// New returns an empty Buffer. The limit is positive.
func New(limit int) *Buffer { return &Buffer{limit: limit} }

func (b *Buffer) Write(p []byte) (int, error) {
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

// Bytes returns the head and the tail joined, and how many bytes were cut from between them.
func (b *Buffer) Bytes() (kept []byte, cut int64) {
	kept = slices.Concat(b.head, b.tail[b.next:], b.tail[:b.next])
	return kept, b.total - int64(len(kept))
}
