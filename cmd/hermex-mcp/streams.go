package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// streams holds what a command has written and no result has carried yet.
type streams struct {
	stdout, stderr *backlog

	mu      sync.Mutex
	written int64
	last    []byte        // the end of the latest write, for a progress message
	changed chan struct{} // closed and replaced at each write
}

// A backlog is one stream. Past its limit it keeps the first half and the most recent half.
type backlog struct {
	*streams
	limit      int
	head, tail []byte // the tail grows to twice its size between trims, which keeps a write's cost linear
	cut        int64
}

func newStreams(limit int) *streams {
	s := &streams{changed: make(chan struct{})}
	s.stdout, s.stderr = &backlog{streams: s, limit: limit}, &backlog{streams: s, limit: limit}
	return s
}

// Write never waits for a reader, so a job that nobody reads still runs at full speed.
func (b *backlog) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.add(p)
	const lineRoom = 120
	b.written, b.last = b.written+int64(len(p)), append(b.last[:0], p[max(0, len(p)-lineRoom):]...)
	close(b.changed)
	b.changed = make(chan struct{})
	return len(p), nil
}

func (b *backlog) add(p []byte) {
	n := min(len(p), b.limit/2-len(b.head))
	b.head, b.tail = append(b.head, p[:n]...), append(b.tail, p[n:]...)
	if len(b.tail) > b.limit {
		b.trim()
	}
}

func (b *backlog) trim() {
	if excess := len(b.tail) - (b.limit - b.limit/2); excess > 0 {
		b.tail, b.cut = slices.Delete(b.tail, 0, excess), b.cut+int64(excess)
	}
}

// take empties the backlog. No character is split, by a cut or, until the stream is over, by its end.
func (b *backlog) take(over bool) (text string, wasCut bool) {
	b.trim()
	head, tail, cut := b.head, b.tail, b.cut
	b.head, b.tail, b.cut = nil, nil, 0
	if cut == 0 {
		head, tail = nil, append(head, tail...)
	}
	if !over {
		whole := len(tail) - unfinished(tail)
		b.add(tail[whole:])
		tail = tail[:whole]
	}
	if cut == 0 {
		return valid(tail), false
	}
	end, start := unfinished(head), 0
	for start < min(len(tail), utf8.UTFMax-1) && !utf8.RuneStart(tail[start]) {
		start++
	}
	return fmt.Sprintf("%s\n[%d bytes cut]\n%s", valid(head[:len(head)-end]), cut+int64(end+start), valid(tail[start:])), true
}

// unfinished counts the bytes at the end of p that are the start of a character.
func unfinished(p []byte) int {
	for n := 1; n < utf8.UTFMax && n <= len(p); n++ {
		if end := p[len(p)-n:]; utf8.RuneStart(end[0]) && !utf8.FullRune(end) {
			return n
		}
	}
	return 0
}

func valid(p []byte) string { return strings.ToValidUTF8(string(p), "\uFFFD") }

// take returns what is new on both streams.
func (s *streams) take(over bool) *output {
	s.mu.Lock()
	defer s.mu.Unlock()
	stdout, stdoutCut := s.stdout.take(over)
	stderr, stderrCut := s.stderr.take(over)
	return &output{Stdout: stdout, Stderr: stderr, Cut: stdoutCut || stderrCut}
}

// look reports whether the unread output holds the text, or with "" whether there is any. The channel is closed at the next write.
func (s *streams) look(text string) (found bool, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range []*backlog{s.stdout, s.stderr} {
		kept := slices.Concat(b.head, b.tail)
		found = found || len(kept) > unfinished(kept) && bytes.Contains(kept, []byte(text))
	}
	return found, s.changed
}

// unread counts the bytes that take would account for.
func (s *streams) unread() (total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, b := range []*backlog{s.stdout, s.stderr} {
		total += int64(len(b.head)+len(b.tail)) + b.cut
	}
	return total
}

// status is the latest line of output, for a person who watches the call.
func (s *streams) status() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var plain bytes.Buffer
	_, _ = (&screen{to: &plain}).Write(s.last) // a Buffer takes everything
	text := strings.TrimSpace(strings.ToValidUTF8(plain.String(), ""))
	if text == "" {
		return fmt.Sprintf("running, %d bytes of output", s.written)
	}
	return text[strings.LastIndexByte(text, '\n')+1:]
}
