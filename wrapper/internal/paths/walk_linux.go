package paths

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// A cursor is how far a pattern has matched.
type cursor struct {
	rule *rule
	rest []string // the names still to match; never empty
}

// A hit is a path that a pattern matches.
type hit struct {
	rule *rule
	path string
	shut bool // it is a folder that could not be read, and may hold a match
}

// A walker matches many patterns in one pass over a tree. It reads each folder once, and asks for
// nothing about the files in it, since a workspace can have a hundred thousand.
type walker struct {
	spare chan struct{} // holds a token for each goroutine that could still be started
	busy  sync.WaitGroup
	only  map[string]bool // the folders that it enters, or nil for all

	mu   sync.Mutex
	hits []hit
	err  error
}

func newWalker(only map[string]bool) *walker {
	const most = 4
	w := &walker{only: only, spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), most)-1)}
	for range cap(w.spare) {
		w.spare <- struct{}{}
	}
	return w
}

func (w *walker) found(h hit) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hits = append(w.hits, h)
}

// wait returns the hits, in the order of their paths.
func (w *walker) wait() ([]hit, error) {
	w.busy.Wait()
	slices.SortStableFunc(w.hits, func(a, b hit) int { return strings.Compare(a.path, b.path) })
	return w.hits, w.err
}

var buffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// walk matches cursors against what is in a folder. Until some dozens of folders have been read,
// it starts no goroutine, which would cost more than it saves.
func (w *walker) walk(folder string, cursors []cursor) {
	type task struct {
		folder  string
		cursors []cursor
	}
	const alone = 32
	buffer := buffers.Get().(*[16 << 10]byte)
	defer buffers.Put(buffer)
	for todo, done := []task{{folder, cursors}}, 0; len(todo) > 0; done++ {
		if done > alone && len(todo) > 1 && len(w.spare) > 0 {
			select {
			case <-w.spare:
				shared := todo[0] // the oldest is the nearest to the top, and likely the largest
				todo = todo[1:]
				w.busy.Go(func() { w.walk(shared.folder, shared.cursors); w.spare <- struct{}{} })
			default:
			}
		}
		t := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		w.read(t.folder, t.cursors, buffer[:], func(below string, cursors []cursor) { todo = append(todo, task{below, cursors}) })
	}
}

func (w *walker) read(folder string, cursors []cursor, buffer []byte, descend func(string, []cursor)) {
	fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		w.unreadable(folder, cursors, err)
		return
	}
	defer unix.Close(fd)
	// Each cursor that is at ** goes on into every folder, and what follows the ** may match here.
	var deep []cursor
	here := make([]cursor, 0, len(cursors))
	for _, c := range cursors {
		if c.rest[0] == "**" {
			deep, c.rest = append(deep, c), c.rest[1:]
		}
		here = append(here, c)
	}
	for {
		n, err := unix.Getdents(fd, buffer)
		if err == unix.EINTR {
			continue
		} else if err != nil {
			w.unreadable(folder, cursors, err)
		}
		if n <= 0 {
			return
		}
		const lengthAt, typeAt, nameAt = 16, 18, 19 // in a struct linux_dirent64
		for records := buffer[:n]; len(records) > 0; records = records[binary.NativeEndian.Uint16(records[lengthAt:]):] {
			name, kind := records[nameAt:nameAt+bytes.IndexByte(records[nameAt:], 0)], records[typeAt]
			if string(name) == "." || string(name) == ".." {
				continue
			}
			var info unix.Stat_t
			if kind == unix.DT_UNKNOWN && unix.Fstatat(fd, string(name), &info, unix.AT_SYMLINK_NOFOLLOW) == nil {
				kind = byte(info.Mode & unix.S_IFMT >> 12)
			}
			var next []cursor
			if kind == unix.DT_DIR { // as in a shell, ** follows no link
				next = entering(deep, folder, name)
			}
			for _, c := range here {
				switch end := c.rest[0][len(c.rest[0])-1]; {
				case end != '*' && end != name[len(name)-1], !wildcard.Match(c.rest[0], name):
				case len(c.rest) == 1:
					w.found(hit{rule: c.rule, path: join(folder, string(name))})
				case kind == unix.DT_DIR || kind == unix.DT_LNK:
					onward := cursor{c.rule, c.rest[1:]}
					if !slices.ContainsFunc(next, func(o cursor) bool { return o.rule == c.rule && len(o.rest) == len(onward.rest) }) {
						next = append(slices.Clip(next), onward)
					}
				}
			}
			if len(next) > 0 && (w.only == nil || w.only[join(folder, string(name))]) {
				descend(join(folder, string(name)), next)
			}
		}
	}
}

// entering returns the cursors at ** that go on into a folder. The built-in rules stay out of
// node_modules: what is there came from a registry, and npm could not remove it any more. They
// also stay out of git's objects, where they would only lose time.
func entering(deep []cursor, folder string, name []byte) []cursor {
	switch {
	case folder == "/" && (string(name) == "proc" || string(name) == "sys"):
		return nil
	case string(name) == "site-packages":
		return slices.DeleteFunc(slices.Clone(deep), func(c cursor) bool { return c.rule.Private })
	case string(name) == "node_modules", string(name) == "objects" && strings.Contains(folder+"/", "/.git/"):
		return slices.DeleteFunc(slices.Clone(deep), func(c cursor) bool { return c.rule.BuiltIn })
	}
	return deep
}

func (w *walker) unreadable(folder string, cursors []cursor, err error) {
	switch err {
	case unix.ENOENT, unix.ENOTDIR, unix.ELOOP:
	case unix.EACCES, unix.EPERM, unix.ENAMETOOLONG:
		for _, c := range cursors {
			w.found(hit{c.rule, folder, true})
		}
	default:
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = cannotSearch(folder, err)
	}
}
