package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Record is one launch's. It is safe for concurrent use, and nil writes nothing.
type Record struct {
	place Place
	id    string

	mu      sync.Mutex
	file    *os.File
	failure error // the first
}

// keptDays is how long a day's file stays in the folder.
const keptDays = 30

// Open makes the file, so that a launch can hide it. A full disk is not an error yet.
func Open(place Place) (*Record, error) {
	r, path := &Record{place: place, id: fmt.Sprintf("%016x", rand.Uint64())}, place.Path
	var err error
	if place.Daily {
		err, path = os.MkdirAll(path, 0o700), filepath.Join(path, time.Now().UTC().Format(time.DateOnly)+".jsonl")
	}
	if err == nil { // an earlier child may have left a link or a pipe there
		r.file, err = os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0o600)
	}
	if err == nil {
		if err = r.closeToOthers(); err != nil {
			r.file.Close()
		}
	}
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		r.failure = err
	case errors.Is(err, syscall.ELOOP):
		return nil, fault.New("name the file itself", "the record %s is a symbolic link", path)
	case err != nil:
		return nil, fault.New("name a file of your own, in a folder that exists", "cannot keep a record in %s: %v", path, fault.Cause(err))
	}
	return r, nil
}

// closeToOthers takes only a file that is empty or a record, since a slip in the name must spoil no other.
func (r *Record) closeToOthers() error {
	var info unix.Stat_t
	start := make([]byte, len(`{"launch":`))
	n, _ := r.file.ReadAt(start, 0) // a new one has nothing
	switch err := unix.Fstat(int(r.file.Fd()), &info); {
	case err != nil:
		return err
	case info.Mode&unix.S_IFMT != unix.S_IFREG || info.Nlink > 1 || int(info.Uid) != os.Geteuid():
		return errors.New("it is not a regular file of this user's, with one name")
	case n > 0 && start[0] != 0 && string(start) != `{"launch":`: // a crash can leave zeros
		return errors.New("it holds something else")
	case info.Mode&0o077 != 0:
		return r.file.Chmod(0o600)
	}
	return nil
}

// Add appends a line.
func (r *Record) Add(line Line) {
	if r == nil {
		return
	}
	line.Launch, line.Time = r.id, time.Now().UTC().Truncate(time.Millisecond)
	text, _ := json.Marshal(line) // it has only strings and numbers
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		r.failure = cmp.Or(r.failure, r.append(append(text, '\n')))
	}
}

// append leaves a whole line or none, and starts a new one after what a crash has cut short.
func (r *Record) append(text []byte) error {
	for unix.Flock(int(r.file.Fd()), unix.LOCK_EX) == unix.EINTR { // without locks, O_APPEND still keeps lines apart
		continue
	}
	defer unix.Flock(int(r.file.Fd()), unix.LOCK_UN) //nolint:errcheck
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if _, _ = r.file.ReadAt(last, max(info.Size()-1, 0)); last[0] != '\n' {
		text = append([]byte{'\n'}, text...)
	}
	if _, err = r.file.Write(text); err != nil {
		_ = r.file.Truncate(info.Size()) // the first error says more
	}
	return err
}

// Close prunes the folder, and returns a warning if a line is missing.
func (r *Record) Close() *fault.Error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		r.failure, r.file = cmp.Or(r.failure, r.file.Close()), nil
		r.prune()
	}
	if r.failure == nil {
		return nil
	}
	return fault.New("make room on that disk", "the record in %s lacks this launch, or a part of it: %v", r.place.Path, fault.Cause(r.failure))
}

func (r *Record) prune() {
	if !r.place.Daily {
		return
	}
	entries, _ := os.ReadDir(r.place.Path) // the next launch tries again
	for _, entry := range entries {
		limit := time.Now().AddDate(0, 0, -keptDays)
		if day, err := time.Parse(time.DateOnly+".jsonl", entry.Name()); err != nil || day.After(limit) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.ModTime().Before(limit) { // a long launch goes on in the file of its first day
			_ = os.Remove(filepath.Join(r.place.Path, entry.Name()))
		}
	}
}
