package supervise

import (
	"io"
	"os"
)

type untilHangUp struct{ io.Reader }

// interrupt waits for the end of the pipe, since a pipe has no deadline here.
func (d *drain) interrupt() error { return <-d.done }

func copyRest(io.Writer, *os.File) error { return nil }
