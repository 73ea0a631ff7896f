// Package stub builds static wrappers: executables of a few kilobytes, with no runtime, that
// do what hermex does for a script wrapper and then exec one program.
//
// program.go lists the steps, and each step has a file. They are written once, against the few
// instructions of machine.go, which amd64.go and arm64.go encode.
package stub

import (
	"bytes"
	"debug/elf"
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
)

// Manifest returns the manifest inside a static wrapper, given the start of the file.
func Manifest(file []byte) ([]byte, bool) {
	if !bytes.HasPrefix(file, []byte(elf.ELFMAG)) || len(file) < dataStart {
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

// finish appends the code and fills in the headers: one read-only mapping, and a stack that is not executable.
func (im *image) finish(machine uint16, code []byte) ([]byte, error) {
	const largestPage = 64 << 10
	entry := im.aligned()
	im.bytes = append(im.bytes, code...)
	size := uint64(len(im.bytes))
	_, err := binary.Encode(im.bytes, binary.LittleEndian, struct {
		Header      elf.Header64
		Load, Stack elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: machine, Version: uint32(elf.EV_CURRENT), Entry: uint64(entry),
			Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 2,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Paddr: base, Filesz: size, Memsz: size, Align: largestPage},
		elf.Prog64{Type: uint32(elf.PT_GNU_STACK), Flags: uint32(elf.PF_R | elf.PF_W)},
	})
	return im.bytes, err
}
