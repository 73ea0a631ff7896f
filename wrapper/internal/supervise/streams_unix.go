//go:build unix

package supervise

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// untilHangUp takes the error with which a terminal ends for the end of the file.
type untilHangUp struct{ from *os.File }

func (r untilHangUp) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if errors.Is(err, syscall.EIO) {
		err = io.EOF
	}
	return n, err
}

func (d *drain) hasWriter() bool {
	return osfile.Use(d.from, func(fd uintptr) error {
		poll := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(poll, 0); err == nil && poll[0].Revents&unix.POLLHUP != 0 {
			return io.EOF
		}
		return nil
	}) == nil
}

func (d *drain) interrupt() error {
	_ = d.from.SetReadDeadline(time.Now()) // fails if the copy has finished
	return <-d.done
}

// copyRest takes what can be read now, and reports whether a writer is left. The bound is above
// any pipe's size, and is for a writer outside the tree that never pauses.
func copyRest(to io.Writer, from *os.File) (held bool, err error) {
	const most = 16 << 20
	buffer := make([]byte, 32<<10)
	for total, n := 0, 0; total < most && err == nil; total += n {
		var reading error
		if err = osfile.Use(from, func(fd uintptr) error { n, reading = syscall.Read(int(fd), buffer); return nil }); n <= 0 {
			return reading == syscall.EAGAIN, err
		}
		_, err = to.Write(buffer[:n])
	}
	return err == nil, err
}
