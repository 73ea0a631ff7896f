package mend

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// glance is the time to the first look, so that a short launch pays for none, and between two looks where no event can call for one.
const glance = 25 * time.Millisecond

var calls = filter.Probe{Calls: []uintptr{unix.SYS_STATX, unix.SYS_INOTIFY_INIT1, unix.SYS_INOTIFY_ADD_WATCH}}

type mender struct {
	keeper   supervise.Mounter
	root     string // the child's, as this process reaches it
	watch    *paths.Watch
	texts    map[string]string // of the mounts that the child has
	failures map[string]int    // in a row
	appeared []string
	warn     func(*fault.Error)
}

// Start mends until stop is called, which returns the Watch if it came to make one. warn is called from another goroutine, and not after stop.
func Start(view paths.View, keeper supervise.Mounter, warn func(*fault.Error)) (stop func() *paths.Watch) {
	m := &mender{keeper: keeper, texts: map[string]string{}, failures: map[string]int{}, warn: warn}
	stopping, done := make(chan struct{}), make(chan struct{})
	first := time.AfterFunc(glance, func() {
		defer close(done)
		m.run(view, stopping)
	})
	return func() *paths.Watch {
		if close(stopping); !first.Stop() {
			<-done
		}
		for _, file := range m.appeared {
			if _, err := os.Lstat(file); err == nil {
				warn(fault.New("if the child is to make and use that file, add --writable "+fault.ShellWord(file), "%s appeared beside a hidden file, and has been hidden from the child too", file))
			}
		}
		return m.watch
	}
}

func (m *mender) run(view paths.View, stopping <-chan struct{}) {
	const cannot = "a protected file that is replaced from outside stays open to this child: "
	if allowed, _ := calls.Allowed(); !allowed { // without an answer it must not try
		m.warn(fault.New("allow them in the unit's SystemCallFilter=", cannot+"a system call filter forbids statx or inotify"))
		return
	}
	m.root = m.keeper.Root()
	if err := unix.Access(m.root, unix.F_OK); err != nil {
		select {
		case <-stopping:
		case <-time.After(time.Second): // the keeper had not just ended
			m.warn(fault.New("mount /proc, and let hermex read its own processes there", cannot+"hermex cannot see the child's mounts"))
		}
		return
	}
	m.watch = view.Watch()
	for _, step := range m.watch.Covers() {
		m.texts[step.Path] = step.Text
	}
	events := newEvents()
	defer events.close()
	for {
		// What was covered before comes first, since a survey of many repositories takes a while.
		settled := m.mend()
		heard := events.follow(m.watch.Folders())
		decided, err := m.watch.Look()
		if err != nil {
			m.warn(fault.From(err))
			return
		}
		m.appeared = append(m.appeared, m.watch.Appeared()...)
		var again <-chan time.Time
		if settled = m.mend() && settled; !settled || !decided || !heard || !events.follow(m.watch.Folders()) {
			again = time.After(glance)
		}
		if !events.wait(m.watch.Concerns, again, stopping) {
			return
		}
	}
}

// mend makes each mount that the child lacks. It returns false if one is to be tried again: the file may have been changing.
func (m *mender) mend() (settled bool) {
	const tries = 6
	settled = true
	for _, step := range m.watch.Covers() {
		var info unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, m.root+step.Path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC, 0, &info) != nil {
			continue
		}
		if (step.Op == mounts.File || info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0) && m.texts[step.Path] == step.Text {
			continue
		}
		if step.Op == mounts.File {
			step.Op = mounts.Replace
		}
		switch err := m.keeper.Mount(step); {
		case err == nil:
			m.texts[step.Path], m.failures[step.Path] = step.Text, 0
		case errors.Is(err, io.EOF): // the tree has ended
			return true
		default:
			if m.failures[step.Path]++; m.failures[step.Path] == tries {
				m.warn(fault.New("start the child again", "%s has changed, and cannot be protected again: %v", step.Path, err))
			}
			settled = settled && m.failures[step.Path] >= tries
		}
	}
	return settled
}
