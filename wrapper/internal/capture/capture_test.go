package capture

import (
	"bytes"
	"flag"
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
