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

// copyRest takes what can be read now, and waits for no more. The bound is above any pipe's size,
// and is for a writer outside the tree that never pauses.
func copyRest(to io.Writer, from *os.File) error {
	const most = 16 << 20
	conn, err := from.SyscallConn()
	if err != nil {
		return err
	}
	buffer := make([]byte, 32<<10)
	for total, n := 0, 0; total < most; total += n {
		if err := conn.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) }); err != nil || n <= 0 {
			return err
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return err
		}
	}
	return nil
}
