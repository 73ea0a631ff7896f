package redact

import (
	"encoding/binary"
	"math/bits"
)

// The first eight bytes of a form hold four grams of five bytes. Wherever the form starts, one of
// them lies at a multiple of four, so the filter looks at every fourth place only.
const (
	head   = MinLength
	stride = 4
	// gramMask keeps the five bytes of a gram.
	gramMask = 1<<(8*(head-stride+1)) - 1
	// golden is the usual multiplier for hashing, 2⁶⁴ divided by the golden ratio.
	golden = 0x9e3779b97f4a7c15
)

// filter is a Bloom filter of the heads of the forms and of their grams. It grows with the set,
// so that more secrets do not mean more false alarms.
type filter []uint64

func newFilter(forms []form) filter {
	f := make(filter, 1<<min(bits.Len(uint(len(forms)))+2, 17))
	for _, form := range forms {
		first := binary.LittleEndian.Uint64([]byte(form.text[:head]))
		f.add(first)
		if len(form.text) < 2*head {
			f.add(^first)
		} else {
			f.add(pair(first, binary.LittleEndian.Uint64([]byte(form.text[head:2*head]))))
		}
		for i := range stride {
			f.add(first >> (8 * i) & gramMask)
		}
	}
	return f
}

func pair(first, second uint64) uint64 { return first ^ bits.RotateLeft64(second*golden, 32) }

// slot puts both bits of a key in one word, so that a test costs one load.
func (f filter) slot(key uint64) (word *uint64, mask uint64) {
	hash := key * golden
	return &f[int(hash>>35)&(len(f)-1)], 1<<(hash>>58) | 1<<(hash>>52&63)
}

func (f filter) add(key uint64) {
	word, mask := f.slot(key)
	*word |= mask
}

func (f filter) has(key uint64) bool {
	word, mask := f.slot(key)
	return *word&mask == mask
}

// mayStart reads on past the head where it can, because a head such as https:// is in every line of
// some logs. The complement of a head stands for a form that is too short for that.
func (f filter) mayStart(p []byte) bool {
	first := binary.LittleEndian.Uint64(p)
	return f.has(first) && (len(p) < 2*head || f.has(^first) || f.has(pair(first, binary.LittleEndian.Uint64(p[head:]))))
}

// next returns the first place at or after from where a form may start. It cannot judge the last
// few bytes of p, so it counts each of them as such a place.
func (f filter) next(p []byte, from int) int {
	for ; from+stride-1+head <= len(p); from += stride {
		if !f.has(binary.LittleEndian.Uint64(p[from+stride-1:from+stride-1+head]) & gramMask) {
			continue
		}
		for i := from; i < from+stride; i++ {
			if f.mayStart(p[i:]) {
				return i
			}
		}
	}
	return from
}
