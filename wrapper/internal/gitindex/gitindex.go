// Package gitindex reads which files git tracks, as gitformat-index(5) describes it.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"time"
)

// An Entry is one tracked path. Its slices are valid until the next one.
type Entry struct {
	Path     []byte // from the top of the work tree
	Mode     uint32
	Hash     []byte
	Ignored  bool // git does not look at the file: it is marked skip-worktree or assume-unchanged
	Conflict bool // it is one side of an unfinished merge

	// The file as git last saw it with this content. They are zero if it never has.
	Modified time.Time
	Size     uint32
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
// A split index keeps most of them in another file beside it, which read returns.
func Entries(data []byte, hashSize int, read func(name string) []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		going := true
		give := func(e Entry) bool { going = yield(e, nil); return going }
		var nameless []Entry // they replace shared ones
		extensions, ok := parse(data, hashSize, func(e Entry) bool {
			if len(e.Path) == 0 {
				nameless = append(nameless, e)
			}
			return len(e.Path) == 0 || give(e)
		})
		if link := extension(extensions, "link"); going && ok && link != nil {
			ok = mergeShared(link, nameless, hashSize, read, give)
		}
		if going && !ok {
			yield(Entry{}, errFormat)
		}
	}
}

// parse goes through one file, and returns what follows its entries.
func parse(data []byte, hashSize int, yield func(Entry) bool) (rest []byte, ok bool) {
	const headerSize, statSize, modifiedAt, modeAt, sizeAt = 12, 40, 8, 24, 36
	const assumeValid, extended, stage, skipWorktree = 0x8000, 0x4000, 0x3000, 0x4000
	word := binary.BigEndian.Uint32
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil, false
	}
	version, count := word(data[4:]), word(data[8:])
	if version < 2 || version > 4 {
		return nil, false
	}
	var path []byte
	for rest = data[headerSize:]; count > 0; count-- {
		at := statSize + hashSize + 2
		if len(rest) < at+2 {
			return nil, false
		}
		flags := binary.BigEndian.Uint16(rest[at-2:])
		e := Entry{
			Mode: word(rest[modeAt:]), Hash: rest[statSize : at-2], Ignored: flags&assumeValid != 0, Conflict: flags&stage != 0,
			Modified: time.Unix(int64(word(rest[modifiedAt:])), int64(word(rest[modifiedAt+4:]))), Size: word(rest[sizeAt:]),
		}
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
			return nil, false
		}
		path = append(path[:shared], rest[at:at+length]...)
		if e.Path, rest = path, rest[next:]; !yield(e) {
			break
		}
	}
	return rest, true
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
