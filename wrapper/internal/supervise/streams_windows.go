package supervise

import (
	"cmp"
	"io"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// overdue holds the pipes whose deadline has passed, since an anonymous pipe has none of its own.
var overdue sync.Map

// untilHangUp reads a pipe until its end, or until it is overdue.
type untilHangUp struct{ from *os.File }

func (r untilHangUp) Read(p []byte) (int, error) {
	if _, late := overdue.Load(r.from); late {
		return 0, os.ErrDeadlineExceeded
	}
	return readOnce(r.from, p)
}

// readOnce takes a read that was cancelled for one that found nothing. Unlike os.File, it does
// not take an empty write for the end of the pipe.
func readOnce(from *os.File, p []byte) (int, error) {
	var n uint32
	switch err := onHandle(from, func(pipe windows.Handle) error { return windows.ReadFile(pipe, p, &n, nil) }); err {
	case windows.ERROR_BROKEN_PIPE:
		return int(n), io.EOF
	case windows.ERROR_OPERATION_ABORTED:
		return int(n), nil
	default:
		return int(n), err
	}
}

// hasWriter is asked long after the child's exit, when a copy that has seen the end has closed the pipe.
func (d *drain) hasWriter() bool {
	return onHandle(d.from, func(windows.Handle) error { return nil }) == nil
}

// interrupt cancels again and again, since a read may be just about to begin.
func (d *drain) interrupt() error {
	overdue.Store(d.from, nil)
	defer overdue.Delete(d.from)
	for pause := shortestLook; ; pause = min(2*pause, longestLook) {
		_ = onHandle(d.from, func(pipe windows.Handle) error { return windows.CancelIoEx(pipe, nil) }) // It fails if no read waits.
		select {
		case err := <-d.done:
			return err
		case <-time.After(pause):
		}
	}
}

var peekNamedPipe = windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe")

// copyRest takes what is in the pipe now, and reports whether a writer is left.
func copyRest(to io.Writer, from *os.File) (held bool, err error) {
	var waiting uint32
	err = onHandle(from, func(pipe windows.Handle) error {
		ok, _, err := peekNamedPipe.Call(uintptr(pipe), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
		if held = ok != 0; held || err == windows.ERROR_BROKEN_PIPE {
			return nil
		}
		return err
	})
	for rest := make([]byte, waiting); err == nil && len(rest) > 0; {
		n, readErr := readOnce(from, rest)
		_, writeErr := to.Write(rest[:n])
		rest, err = rest[n:], cmp.Or(writeErr, readErr)
	}
	return held, err
}

func onHandle(file *os.File, use func(windows.Handle) error) error {
	return osfile.Use(file, func(handle uintptr) error { return use(windows.Handle(handle)) })
}
