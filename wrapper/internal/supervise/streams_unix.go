//go:build unix

package supervise

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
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

func (d *drain) interrupt() error {
	_ = d.from.SetReadDeadline(time.Now()) // fails if the copy has finished
	return <-d.done
}

// copyRest takes what can be read now, and reports whether a writer is left. The bound is above
// any pipe's size, and is for a writer outside the tree that never pauses.
func copyRest(to io.Writer, from *os.File) (held bool, err error) {
	const most = 16 << 20
	conn, err := from.SyscallConn()
	buffer := make([]byte, 32<<10)
	for total, n := 0, 0; total < most && err == nil; total += n {
		var reading error
		if err = conn.Control(func(fd uintptr) { n, reading = syscall.Read(int(fd), buffer) }); n <= 0 {
			return reading == syscall.EAGAIN, err
		}
		_, err = to.Write(buffer[:n])
	}
	return err == nil, err
}
