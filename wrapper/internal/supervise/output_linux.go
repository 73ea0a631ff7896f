package supervise

import (
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A drain copies one of the child's output streams to a writer.
type drain struct {
	pipe *os.File
	done chan error
}

// drainTo returns the file for the child. Unless it is w itself, the caller closes it once the child has it.
func drainTo(w io.Writer) (*os.File, *drain, error) {
	if f, ok := w.(*os.File); ok || w == nil {
		return f, nil, nil
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	d := &drain{read, make(chan error, 1)}
	go func() {
		_, err := io.Copy(w, struct{ io.Reader }{read})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = d.copyRest(w)
		}
		read.Close() // after a failed write, the child gets SIGPIPE instead of a full pipe
		d.done <- err
	}()
	return write, d, nil
}

// copyRest takes what the pipe holds now, and waits for no more.
func (d *drain) copyRest(w io.Writer) error {
	raw, err := d.pipe.SyscallConn()
	if err != nil {
		return err
	}
	var waiting uint32
	if err := raw.Control(func(fd uintptr) { waiting, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) }); err != nil {
		return err
	}
	if err := d.pipe.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	_, err = io.CopyN(w, d.pipe, int64(waiting))
	return err
}

// stop is called when the tree is gone, so all that it wrote is in the pipe. A process outside
// the tree may still hold the other end, and is not waited for.
func (d *drain) stop() error {
	if d == nil {
		return nil
	}
	_ = d.pipe.SetReadDeadline(time.Now()) // fails if the copy has finished
	if err := <-d.done; err != nil {
		return fault.New("the child's later output is lost", "cannot write the child's output: %v", err)
	}
	return nil
}

func sameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }() // not every type can be compared
	return a == b
}
