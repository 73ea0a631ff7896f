// Package stub builds static wrappers: executables of a few kilobytes, with no runtime, that
// do what hermex does for a script wrapper and then exec one program.
//
// program.go lists the steps, and each step has a file. They are written once, against the few
// instructions of machine.go, which amd64.go and arm64.go encode.
package stub

import (
	"bytes"
	"encoding/binary"
)

const (
	base        = 0x400000 // where the file is mapped; fixed, so pointer tables need no relocation
	headerSize  = 64
	segmentSize = 56
	dataStart   = headerSize + 2*segmentSize

	// marker starts the data of every static wrapper. The manifest follows it, up to a NUL.
	// Stored wrappers depend on this place and spelling.
	marker = "hermex static wrapper\n"

	elfMagic = "\x7fELF"
)

// Manifest returns the manifest inside a static wrapper, given the start of the file.
func Manifest(file []byte) ([]byte, bool) {
	if !bytes.HasPrefix(file, []byte(elfMagic)) || len(file) < dataStart {
		return nil, false
	}
	text, ok := bytes.CutPrefix(file[dataStart:], []byte(marker))
	text, _, _ = bytes.Cut(text, []byte{0})
	return text, ok
}

// An image is the file being built: headers, then constant data, then code.
type image struct {
	bytes []byte
	texts map[string]int64
}

func newImage(manifest []byte) *image {
	im := &image{make([]byte, dataStart), map[string]int64{}}
	im.text(marker + string(manifest))
	return im
}

// aligned pads to a word and returns the address of what comes next.
func (im *image) aligned() int64 {
	im.bytes = append(im.bytes, make([]byte, -len(im.bytes)&7)...)
	return base + int64(len(im.bytes))
}

// text adds a C string, unless it is there already, and returns its address.
func (im *image) text(s string) int64 {
	if im.texts[s] == 0 {
		im.texts[s] = base + int64(len(im.bytes))
		im.bytes = append(append(im.bytes, s...), 0)
	}
	return im.texts[s]
}

// words adds 64-bit values and returns their address.
func (im *image) words(values ...int64) int64 {
	address := im.aligned()
	for _, v := range values {
		im.bytes = binary.LittleEndian.AppendUint64(im.bytes, uint64(v))
	}
	return address
}

// table adds C strings and a NULL-ended array of them, and returns the array's address.
func (im *image) table(list []string) int64 {
	pointers := make([]int64, len(list)+1)
	for i, s := range list {
		pointers[i] = im.text(s)
	}
	return im.words(pointers...)
}

// The ELF structures, as in elf(5). debug/elf has them too, but would link its decompressors
// into every launch.
type (
	fileHeader struct {
		Ident                             [16]byte
		Type, Machine                     uint16
		Version                           uint32
		Entry, SegmentsAt, SectionsAt     uint64
		Flags                             uint32
		HeaderSize, SegmentSize, Segments uint16
		SectionSize, Sections, NamesIndex uint16
	}
	segment struct {
		Type, Flags                                            uint32
		Offset, Address, Physical, FileSize, MemorySize, Align uint64
	}
)

// finish appends the code and fills in the headers: one read-only mapping, and a stack that is not executable.
func (im *image) finish(machine uint16, code []byte) ([]byte, error) {
	const (
		class64, littleEndian, current, executable = 2, 1, 1, 2
		load, gnuStack                             = 1, 0x6474e551
		read, write, execute                       = 4, 2, 1
		largestPage                                = 64 << 10
	)
	entry := im.aligned()
	im.bytes = append(im.bytes, code...)
	size := uint64(len(im.bytes))
	_, err := binary.Encode(im.bytes, binary.LittleEndian, struct {
		fileHeader
		Load, Stack segment
	}{
		fileHeader{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', class64, littleEndian, current},
			Type:  executable, Machine: machine, Version: current, Entry: uint64(entry),
			SegmentsAt: headerSize, HeaderSize: headerSize, SegmentSize: segmentSize, Segments: 2,
		},
		segment{Type: load, Flags: read | execute, Address: base, Physical: base, FileSize: size, MemorySize: size, Align: largestPage},
		segment{Type: gnuStack, Flags: read | write},
	})
	return im.bytes, err
}
