package capture

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func TestKeepsHeadAndTailHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		b := New(limit)
		var all []byte
		for _, chunk := range rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "chunks") {
			if n, err := b.Write(chunk); n != len(chunk) || err != nil {
				t.Fatalf("wrote %d, %v", n, err)
			}
			all = append(all, chunk...)
		}
		wantCut := max(0, len(all)-limit)
		want := all
		if wantCut > 0 {
			want = slices.Concat(all[:limit/2], all[limit/2+wantCut:])
		}
		if got, cut := b.Bytes(); !bytes.Equal(got, want) || cut != int64(wantCut) {
			t.Fatalf("got %v and %d, want %v and %d", got, cut, want, wantCut)
		}
	})
}

func TestAReaderGetsEachByteOnceOrIsTold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 40).Draw(t, "limit")
		b, written, next := New(limit), 0, 0 // each byte is its own position
		read := func(size int) {
			p := make([]byte, size)
			n, err := b.Read(p)
			if errors.Is(err, ErrCut) {
				if written-next <= limit/2 {
					t.Fatalf("cut at %d of %d", next, written)
				}
				next = written - (limit - limit/2)
				return
			}
			for _, got := range p[:n] {
				if got != byte(next) {
					t.Fatalf("got byte %d, want %d", got, next)
				}
				next++
			}
		}
		for _, size := range rapid.SliceOfN(rapid.IntRange(-20, 20), 0, 12).Draw(t, "writes and reads") {
			for range size {
				_, _ = b.Write([]byte{byte(written)})
				written++
			}
			if size < 0 && next < written {
				read(-size)
			}
		}
		for b.End(); next < written; {
			read(7)
		}
		if n, err := b.Read(make([]byte, 1)); n != 0 || err != io.EOF {
			t.Fatalf("at the end: %d, %v", n, err)
		}
	})
}
