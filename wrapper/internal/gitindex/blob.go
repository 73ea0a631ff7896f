package gitindex

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// The sizes of git's two hashes.
const (
	SHA1Size   = 20
	SHA256Size = 32
)

// IsBlob reports whether a hash is the one that git gives this content.
//
// The hashes are written out here because the standard ones bring fifteen packages with them, which
// every launch would initialise, and which GODEBUG can make panic. A test compares them.
func IsBlob(content, hash []byte) bool {
	message := slices.Concat([]byte("blob "+strconv.Itoa(len(content))+"\x00"), content)
	length := uint64(len(message)) * 8
	message = append(append(message, 0x80), make([]byte, (119-len(message)%64)%64)...)
	message = binary.BigEndian.AppendUint64(message, length)

	digest := sha1
	if len(hash) == SHA256Size {
		digest = sha256
	}
	var sum []byte
	for _, word := range digest(message) {
		sum = binary.BigEndian.AppendUint32(sum, word)
	}
	return bytes.Equal(sum, hash)
}

// sha1 and sha256 follow FIPS 180-4, and take a message that is padded.
func sha1(message []byte) []uint32 {
	h := [5]uint32{0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0}
	for block := range slices.Chunk(message, 64) {
		var w [80]uint32
		a, b, c, d, e := h[0], h[1], h[2], h[3], h[4]
		for t := range w {
			if t < 16 {
				w[t] = binary.BigEndian.Uint32(block[4*t:])
			} else {
				w[t] = bits.RotateLeft32(w[t-3]^w[t-8]^w[t-14]^w[t-16], 1)
			}
			mixed := [4]uint32{b&c | ^b&d, b ^ c ^ d, b&c | b&d | c&d, b ^ c ^ d}[t/20]
			k := [4]uint32{0x5a827999, 0x6ed9eba1, 0x8f1bbcdc, 0xca62c1d6}[t/20]
			a, b, c, d, e = bits.RotateLeft32(a, 5)+mixed+e+k+w[t], a, bits.RotateLeft32(b, 30), c, d
		}
		h = [5]uint32{h[0] + a, h[1] + b, h[2] + c, h[3] + d, h[4] + e}
	}
	return h[:]
}

func sha256(message []byte) []uint32 {
	// The constants are the fractions of the square and cube roots of the first primes.
	var h [8]uint32
	var k [64]uint32
	fraction := func(x float64) uint32 { return uint32(uint64(x * (1 << 32))) }
	for n, found := 2, 0; found < len(k); n++ {
		divisor := 2
		for n%divisor != 0 {
			divisor++
		}
		if divisor < n {
			continue
		}
		if k[found] = fraction(math.Cbrt(float64(n))); found < len(h) {
			h[found] = fraction(math.Sqrt(float64(n)))
		}
		found++
	}
	right := func(x uint32, by int) uint32 { return bits.RotateLeft32(x, -by) }
	for block := range slices.Chunk(message, 64) {
		var w [64]uint32
		v := h
		for t := range w {
			if t < 16 {
				w[t] = binary.BigEndian.Uint32(block[4*t:])
			} else {
				x, y := w[t-15], w[t-2]
				w[t] = w[t-16] + (right(x, 7) ^ right(x, 18) ^ x>>3) + w[t-7] + (right(y, 17) ^ right(y, 19) ^ y>>10)
			}
			a, e := v[0], v[4]
			t1 := v[7] + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + (e&v[5] ^ ^e&v[6]) + k[t] + w[t]
			t2 := (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + (a&v[1] ^ a&v[2] ^ v[1]&v[2])
			v = [8]uint32{t1 + t2, a, v[1], v[2], v[3] + t1, e, v[5], v[6]}
		}
		for i := range h {
			h[i] += v[i]
		}
	}
	return h[:]
}
