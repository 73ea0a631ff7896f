package redact

import (
	"bytes"
	"sort"
)

// wrapWidth is the shortest line that counts as wrapped: xxd -p wraps at 60, OpenSSL at 64 and base64 at 76.
const wrapWidth = 60

// lookBehind is how many earlier bytes isWrap needs.
const lookBehind = wrapWidth + len("\r")

// isWrap reports whether the CR or LF at buf[i] ends a full line of base64 or hex.
func isWrap(buf []byte, i int) bool {
	if buf[i] == '\n' && i > 0 && buf[i-1] == '\r' {
		i--
	}
	if i < wrapWidth {
		return false
	}
	for j := i - 1; j >= i-wrapWidth; j-- {
		if !inBase64(buf[j]) {
			return false
		}
	}
	return true
}

// inBase64 uses a bit for each character, because branches on random letters are mispredicted.
func inBase64(c byte) bool {
	const (
		low  = 1<<'+' | 1<<'-' | 1<<'/' | (1<<10-1)<<'0' | 1<<'='
		high = (1<<26-1)<<('A'-64) | 1<<('_'-64) | (1<<26-1)<<('a'-64)
	)
	return [4]uint64{low, high}[c>>6]>>(c&63)&1 != 0
}

// nextWrap returns the index of the first byte c at or after from that is a wrap, or len(buf).
func nextWrap(buf []byte, from int, c byte) int {
	for {
		i := bytes.IndexByte(buf[from:], c)
		if i < 0 {
			return len(buf)
		}
		if isWrap(buf, from+i) {
			return from + i
		}
		from += i + 1
	}
}

// wraps is the places in the stream of the latest bytes that were wraps, in order.
type wraps []int64

// back returns the place that lies n bytes before end, not counting wraps.
func (w wraps) back(end int64, n int) int64 {
	// A wrap lies inside the n bytes if fewer than n other bytes follow it.
	first := sort.Search(len(w), func(i int) bool { return end-w[i]-int64(len(w)-i) < int64(n) })
	return end - int64(n) - int64(len(w)-first)
}

// since drops the wraps before a place.
func (w wraps) since(place int64) wraps {
	for len(w) > 0 && w[0] < place {
		w = w[1:]
	}
	return w
}
