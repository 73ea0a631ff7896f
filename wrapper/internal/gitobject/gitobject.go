// Package gitobject finds out whether a repository's HEAD holds a path. go-git reads only one hash format in a build.
//
// A child can write every file that it reads, so sizes and chains are bounded.
package gitobject

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"io"
	"os"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
)

const largest = 16 << 20 // of a commit or a tree

// A Store is a repository's git folders.
type Store struct {
	Folder, Common string
	HashSize       int
	Open           func(file string) *os.File // nil for what is not a regular file
}

// Lacks reports whether it is certain that HEAD has nothing at a path. It is not where git keeps
// its references in a reftable, or borrows objects.
func (s Store) Lacks(path string) bool {
	commit, born := s.head()
	if !born {
		return true
	}
	text, _ := strings.CutPrefix(string(s.object(commit, 0)), "tree ")
	next, _ := hex.DecodeString(text[:min(len(text), 2*s.HashSize)]) // object refuses a short one
	for name := range strings.SplitSeq(path, "/") {
		tree := s.object(next, 0)
		if tree == nil {
			return false
		}
		if next = s.lookUp(tree, name); next == nil {
			return true
		}
	}
	return false
}

// Has reports whether it is certain that git has a file with this content, in any commit or in none.
func (s Store) Has(content []byte) bool {
	hash := gitindex.BlobHash(bytes.NewReader(content), int64(len(content)), s.HashSize)
	return len(content) > 0 && bytes.Equal(s.object(hash, 0), content)
}

func (s Store) read(file string) []byte {
	f := s.Open(file)
	if f == nil {
		return nil
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 16*largest)) // what is cut short does not parse
	return data
}

// head returns no hash if it cannot be found.
func (s Store) head() (hash []byte, born bool) {
	text := strings.TrimSpace(string(s.read(s.Folder + "/HEAD")))
	if branch, symbolic := strings.CutPrefix(text, "ref: "); symbolic && branch != "refs/heads/.invalid" { // a reftable's
		if text = strings.TrimSpace(string(s.read(s.Common + "/" + branch))); text == "" {
			before, _, found := bytes.Cut(s.read(s.Common+"/packed-refs"), []byte(" "+branch+"\n"))
			if !found {
				return nil, false
			}
			text = string(before[max(len(before)-2*s.HashSize, 0):])
		}
	}
	hash, _ = hex.DecodeString(text) // object refuses a short one
	return hash, true
}

func (s Store) lookUp(tree []byte, name string) (hash []byte) {
	for {
		entry, rest, _ := bytes.Cut(tree, []byte{0})
		if len(rest) < s.HashSize {
			return nil
		}
		if _, found, _ := bytes.Cut(entry, []byte{' '}); string(found) == name {
			return rest[:s.HashSize]
		}
		tree = rest[s.HashSize:]
	}
}

// object returns the content of one, or nil. depth counts the deltas that wait for it.
func (s Store) object(hash []byte, depth int) []byte {
	if len(hash) != s.HashSize {
		return nil
	}
	name := hex.EncodeToString(hash)
	if f := s.Open(s.Common + "/objects/" + name[:2] + "/" + name[2:]); f != nil {
		defer f.Close()
		_, content, _ := bytes.Cut(inflate(bufio.NewReader(f)), []byte{0})
		return content
	}
	return s.packed(hash, depth)
}

func inflate(packed io.Reader) []byte {
	r, err := zlib.NewReader(packed)
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(r, largest))
	if err != nil || len(data) == largest {
		return nil
	}
	return data
}
