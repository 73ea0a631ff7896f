package gitobject

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"os"
	"sort"
	"strings"
)

// This file follows gitformat-pack(5).

const deepest = 250 // git makes chains of 50 deltas, unless it is asked for more

func (s Store) packed(hash []byte, depth int) []byte {
	folder := s.Common + "/objects/pack/"
	files, _ := os.ReadDir(folder) // then it has none
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), ".idx")
		if !isIndex {
			continue
		}
		if at := s.locate(folder+file.Name(), hash); at > 0 {
			pack := s.Open(folder + name + ".pack")
			defer pack.Close()
			return s.unpack(pack, at, depth)
		}
	}
	return nil
}

// locate returns an object's place in the pack, or 0. After its counts, an index has the sorted
// hashes, their checksums, their places, and the places that need more than 31 bits.
func (s Store) locate(file string, hash []byte) int64 {
	const hashesAt = 8 + 256*4
	index := s.Open(file)
	defer index.Close()
	read := func(at int64, size int) []byte {
		data := make([]byte, size)
		_, _ = index.ReadAt(data, at) // zeros lead nowhere
		return data
	}
	size, count := int64(s.HashSize), int64(binary.BigEndian.Uint32(read(hashesAt-4, 4))&math.MaxInt32)
	i, found := sort.Find(int(count), func(i int) int { return bytes.Compare(hash, read(hashesAt+int64(i)*size, s.HashSize)) })
	if !found {
		return 0
	}
	at := int64(binary.BigEndian.Uint32(read(hashesAt+count*(size+4)+4*int64(i), 4)))
	if at > math.MaxInt32 {
		return int64(binary.BigEndian.Uint64(read(hashesAt+count*(size+8)+8*(at&math.MaxInt32), 8)))
	}
	return at
}

func (s Store) unpack(pack *os.File, at int64, depth int) []byte {
	const byPlace, byHash = 6, 7
	if depth > deepest || at <= 0 {
		return nil
	}
	r := bufio.NewReader(io.NewSectionReader(pack, at, largest))
	next := func() int64 { b, _ := r.ReadByte(); return int64(b) } // 0 at the end, which ends every loop
	first := next()
	for b := first; b >= 0x80; { // the size, which inflate does not need
		b = next()
	}
	var base []byte
	switch first >> 4 & 7 {
	case byPlace:
		b := next()
		back := b & 0x7f
		for b >= 0x80 {
			b = next()
			back = (back+1)<<7 | b&0x7f
		}
		base = s.unpack(pack, at-back, depth+1)
	case byHash:
		hash := make([]byte, s.HashSize)
		_, _ = io.ReadFull(r, hash) // as above
		base = s.object(hash, depth+1)
	default:
		return inflate(r)
	}
	return patch(base, inflate(r))
}

// patch applies a delta: after two sizes, orders to insert bytes or to copy from the base.
func patch(base, delta []byte) (out []byte) {
	r := bytes.NewBuffer(delta)
	baseSize, _ := binary.ReadUvarint(r)
	size, err := binary.ReadUvarint(r)
	if err != nil || baseSize != uint64(len(base)) || size > largest {
		return nil
	}
	for r.Len() > 0 && uint64(len(out)) < size {
		order, _ := r.ReadByte()
		if order < 0x80 {
			out = append(out, r.Next(int(order))...)
			continue
		}
		var fields uint64 // four bytes of place and three of length, each there only if its bit is set
		for i := range 7 {
			if order>>i&1 != 0 {
				b, _ := r.ReadByte()
				fields |= uint64(b) << (8 * i)
			}
		}
		from, length := fields&math.MaxUint32, fields>>32
		if length == 0 {
			length = 1 << 16
		}
		if from+length > baseSize {
			return nil
		}
		out = append(out, base[from:from+length]...)
	}
	if uint64(len(out)) != size {
		return nil
	}
	return out
}
