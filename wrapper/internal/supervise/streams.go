package supervise

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// streams connects a job's readers and writers to files that a child can have.
type streams struct {
	files  [3]*os.File // the child's; nil is the null device
	theirs []*os.File  // those made here, and closed once the child has them

	master, slave *os.File // of the terminal
	feeders       []*feeder
	drains        []*drain
	stdout        *drain // nil if the child has a file itself
}

func openStreams(job *Job) (*streams, error) {
	s := &streams{}
	err := s.open(job)
	if err != nil {
		s.handedOver()
		_ = s.close()
	}
	return s, err
}

func (s *streams) open(job *Job) (err error) {
	if job.Terminal {
		if s.master, s.slave, err = openTerminal(); err != nil {
			return err
		}
		s.files = [3]*os.File{s.slave, s.slave}
		s.drains = append(s.drains, newDrain(s.master, job.Stdout))
		if job.Keyboard != nil {
			s.feeders = append(s.feeders, newFeeder(&keyboard{master: s.master}, job.Keyboard))
		}
	} else if s.files[1], err = s.output(job.Stdout); err != nil {
		return err
	}
	if len(s.drains) > 0 {
		s.stdout = s.drains[0]
	}
	if SameWriter(job.Stdout, job.Stderr) {
		s.files[2] = s.files[1]
	} else if s.files[2], err = s.output(job.Stderr); err != nil {
		return err
	}
	if job.Stdin != nil {
		s.files[0], err = s.input(job.Stdin)
	}
	return err
}

func (s *streams) input(r io.Reader) (*os.File, error) {
	if f, ok := r.(*os.File); ok {
		return f, nil
	}
	read, write, err := os.Pipe()
	if err == nil {
		s.theirs, s.feeders = append(s.theirs, read), append(s.feeders, newFeeder(write, r))
	}
	return read, err
}

func (s *streams) output(w io.Writer) (*os.File, error) {
	if f, ok := w.(*os.File); ok || w == nil {
		return f, nil
	}
	read, write, err := os.Pipe()
	if err == nil {
		s.theirs, s.drains = append(s.theirs, write), append(s.drains, newDrain(read, w))
	}
	return write, err
}

func (s *streams) handedOver() {
	for _, f := range s.theirs {
		f.Close()
	}
}

// close is called when the tree is gone, so all that it wrote is on its way.
func (s *streams) close() (err error) {
	if s.slave != nil {
		s.slave.Close() // held until now, or the terminal would end whenever no process has it open
	}
	for _, d := range s.drains {
		err = cmp.Or(err, d.stop())
	}
	for _, f := range s.feeders {
		err = cmp.Or(err, f.stop())
	}
	return err
}

// SameWriter reports whether two writers are one value.
func SameWriter(a, b io.Writer) (same bool) {
	defer func() { _ = recover() }() // not every type can be compared
	return a == b
}

// A feeder copies a reader to the child's standard input. os/exec would wait for a Read that
// never returns, long after the child is gone.
type feeder struct {
	to  io.WriteCloser
	mu  sync.Mutex
	err error
}

func newFeeder(to io.WriteCloser, from io.Reader) *feeder {
	f := &feeder{to: to}
	go f.copy(from)
	return f
}

func (f *feeder) copy(r io.Reader) {
	buffer := make([]byte, 32<<10)
	defer clear(buffer) // it may have held a secret
	defer f.to.Close()
	for {
		n, err := r.Read(buffer)
		if _, err := f.to.Write(buffer[:n]); err != nil {
			return // a child need not read its input
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				f.mu.Lock()
				f.err = err
				f.mu.Unlock()
			}
			return
		}
	}
}

// stop reports a reader's failure, which the child took for the end of its input.
func (f *feeder) stop() error {
	if pipe, ok := f.to.(*os.File); ok {
		pipe.Close()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return fault.New("the child saw only the part before it", "cannot read the child's input: %v", f.err)
	}
	return nil
}

// A keyboard types on a terminal. Closing it types the end of input.
type keyboard struct {
	master  *os.File
	midLine bool
}

func (k *keyboard) Write(p []byte) (int, error) {
	if len(p) > 0 {
		k.midLine = p[len(p)-1] != '\n' && p[len(p)-1] != '\r'
	}
	return k.master.Write(p)
}

func (k *keyboard) Close() error {
	keys := "\x04"
	if k.midLine {
		keys += keys // the first one only hands over the line
	}
	_, err := k.master.WriteString(keys)
	return err
}

// A finisher is a writer that wants to know when the stream has ended.
type finisher interface{ Finish() error }

// A drain copies one of the child's output streams to a writer.
type drain struct {
	from *os.File
	done chan error
	held bool // a writer was left at the end; it is read after done
}

func newDrain(from *os.File, to io.Writer) *drain {
	d := &drain{from: from, done: make(chan error, 1)}
	go func() {
		_, err := io.Copy(to, untilHangUp{from})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			d.held, err = copyRest(to, from)
		}
		if f, ok := to.(finisher); ok {
			err = cmp.Or(err, f.Finish())
		}
		from.Close() // after a failed write, the child gets SIGPIPE or SIGHUP instead of a full pipe
		d.done <- err
	}()
	return d
}

// stop does not wait for a process outside the tree, which may still hold the other end.
func (d *drain) stop() error {
	if err := d.interrupt(); err != nil {
		return OutputFailure(err)
	}
	return nil
}

// ErrOutput is behind every error by which some of the child's output is lost.
var ErrOutput = errors.New("output is lost")

// OutputFailure describes a writer's error.
func OutputFailure(err error) error {
	return fault.New("the child's later output is lost", "cannot write the child's output: %v", err).Because(errors.Join(err, ErrOutput))
}
