package mend

import (
	"bytes"
	"encoding/binary"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// events hears of new and rewritten entries in some folders.
type events struct {
	file    *os.File // nil if the user has used up inotify's instances
	fd      int
	folders map[int32]string
	batches chan []byte
	closed  chan struct{}
}

func newEvents() *events {
	e := &events{folders: map[int32]string{}, batches: make(chan []byte), closed: make(chan struct{})}
	var err error
	if e.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return e
	}
	e.file = os.NewFile(uintptr(e.fd), "inotify")
	go func() {
		buffer := make([]byte, 16<<10)
		for {
			n, err := e.file.Read(buffer)
			if err != nil {
				return
			}
			select {
			case e.batches <- bytes.Clone(buffer[:n]):
			case <-e.closed:
			}
		}
	}()
	return e
}

// follow reports whether it already heard of all the folders, and does now. Something may have happened in a new one meanwhile.
func (e *events) follow(folders []string) (heard bool) {
	heard = e.file != nil
	for i := 0; i < len(folders) && e.file != nil; i++ {
		watch, err := unix.InotifyAddWatch(e.fd, folders[i], unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		if _, known := e.folders[int32(watch)]; err == nil && !known || err == unix.ENOSPC || err == unix.ENOMEM {
			heard = false
		}
		if err == nil {
			e.folders[int32(watch)] = folders[i]
		}
	}
	return heard
}

// wait returns true after an event of concern or at a time, and false when it is to stop.
func (e *events) wait(concerns func(folder, name string) bool, again <-chan time.Time, stopping <-chan struct{}) bool {
	for {
		select {
		case <-stopping:
			return false
		case <-again:
			return true
		case batch := <-e.batches:
			for len(batch) > 0 {
				watch, mask := int32(binary.NativeEndian.Uint32(batch)), binary.NativeEndian.Uint32(batch[4:])
				end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(batch[12:])
				name := bytes.TrimRight(batch[unix.SizeofInotifyEvent:end], "\x00")
				if mask&unix.IN_Q_OVERFLOW != 0 || len(name) > 0 && concerns(e.folders[watch], string(name)) {
					return true
				}
				batch = batch[end:]
			}
		}
	}
}

// close does not wait for the kernel, which takes some milliseconds to let go of the watches.
func (e *events) close() {
	if close(e.closed); e.file != nil {
		go e.file.Close()
	}
}
