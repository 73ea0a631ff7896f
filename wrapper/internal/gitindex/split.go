package gitindex

import (
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// extension returns the content of the one with a name, or nil.
func extension(list []byte, name string) []byte {
	for len(list) >= 8 {
		size := uint64(binary.BigEndian.Uint32(list[4:]))
		if size > uint64(len(list)-8) {
			break
		}
		if string(list[:4]) == name {
			return list[8 : 8+size]
		}
		list = list[8+size:]
	}
	return nil
}

// mergeShared yields the entries of the shared file that a link names, without those that it has deleted, and with its replacements.
func mergeShared(link []byte, replacements []Entry, hashSize int, read func(name string) []byte, yield func(Entry) bool) bool {
	if len(link) < hashSize || slices.Max(link[:hashSize]) == 0 {
		return len(link) >= hashSize
	}
	shared := read("sharedindex." + hex.EncodeToString(link[:hashSize]))
	deleted, rest := readBitmap(link[hashSize:], len(shared))
	replaced, _ := readBitmap(rest, len(shared))
	at := -1
	_, ok := parse(shared, hashSize, func(e Entry) bool {
		if at++; replaced.has(at) && len(replacements) > 0 {
			replacements[0].Path = e.Path
			e, replacements = replacements[0], replacements[1:]
		}
		return deleted.has(at) || yield(e)
	})
	return ok
}

type bitmap []uint64

func (b bitmap) has(bit int) bool { return bit/64 < len(b) && b[bit/64]>>(bit%64)&1 != 0 }

// readBitmap unpacks git's EWAH, as far as a number of bits. Each marker word gives a run of equal words, and how many literal ones follow.
func readBitmap(data []byte, bits int) (b bitmap, rest []byte) {
	if len(data) < 12 || uint64(binary.BigEndian.Uint32(data[4:])) > uint64(len(data)-12)/8 {
		return nil, nil
	}
	end := 8 + 8*int(binary.BigEndian.Uint32(data[4:]))
	literals := uint64(0)
	for chunk := range slices.Chunk(data[8:end], 8) {
		word := binary.BigEndian.Uint64(chunk)
		if literals > 0 {
			b, literals = append(b, word), literals-1
			continue
		}
		for run := uint32(word >> 1); run > 0 && 64*len(b) <= bits; run-- {
			b = append(b, -(word & 1))
		}
		literals = word >> 33
	}
	return b, data[end+4:]
}
