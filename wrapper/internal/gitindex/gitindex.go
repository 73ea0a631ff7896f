// Package gitindex reads which files git tracks, as gitformat-index(5) describes it.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
)

// An Entry is one tracked path. Its slices are valid until the next one.
type Entry struct {
	Path    []byte // from the top of the work tree
	Mode    uint32
	Hash    []byte
	Ignored bool // git does not look at the file: it is marked skip-worktree or assume-unchanged
}

// The kinds of entry, as Mode&Kind has them.
const (
	Kind      = 0o170000
	Symlink   = 0o120000
	Submodule = 0o160000
)

// errFormat is for a file that is damaged, or of a later version.
var errFormat = errors.New("it is not an index of version 2, 3 or 4")

// Entries yields the entries of an index whose hashes have hashSize bytes. An error ends them.
func Entries(data []byte, hashSize int) iter.Seq2[Entry, error] {
	const headerSize, statSize, modeAt = 12, 40, 24
	const assumeValid, extended, skipWorktree = 0x8000, 0x4000, 0x4000
	return func(yield func(Entry, error) bool) {
		fail := func() { yield(Entry{}, errFormat) }
		if len(data) < headerSize || string(data[:4]) != "DIRC" {
			fail()
			return
		}
		version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
		if version < 2 || version > 4 {
			fail()
			return
		}
		var path []byte
		for rest := data[headerSize:]; count > 0; count-- {
			at := statSize + hashSize + 2
			if len(rest) < at+2 {
				fail()
				return
			}
			flags := binary.BigEndian.Uint16(rest[at-2:])
			e := Entry{Mode: binary.BigEndian.Uint32(rest[modeAt:]), Hash: rest[statSize : at-2], Ignored: flags&assumeValid != 0}
			if flags&extended != 0 {
				e.Ignored = e.Ignored || binary.BigEndian.Uint16(rest[at:])&skipWorktree != 0
				at += 2
			}
			shared := 0 // version 4 gives how much of the last path to drop
			if version == 4 {
				dropped, size := offset(rest[at:])
				shared, at = len(path)-dropped, at+size
			}
			length := bytes.IndexByte(rest[at:], 0)
			next := at + length + 1
			if version != 4 {
				next = (next + 7) &^ 7
			}
			if shared < 0 || length < 0 || next > len(rest) {
				fail()
				return
			}
			path = append(path[:shared], rest[at:at+length]...)
			if e.Path, rest = path, rest[next:]; !yield(e, nil) {
				return
			}
		}
	}
}

// offset reads git's own kind of varint, as far as a path's length can go.
func offset(data []byte) (value, size int) {
	for size < min(len(data), 4) {
		b := data[size]
		if value, size = value<<7|int(b&0x7f), size+1; b < 0x80 {
			break
		}
		value++
	}
	return value, size
}
