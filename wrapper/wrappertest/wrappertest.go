// Package wrappertest lets a unit test script and record the launches of a [wrapper.Wrapper],
// with no program installed.
//
//	fake := wrappertest.New(t)
//	fake.On("cryptsetup", "status").Reply(wrappertest.Reply{Stdout: "inactive\n", ExitCode: 4})
//	err := unlock(ctx, fake.Attach(w)) // the code under test
//	launches := fake.Launches()
//
// The profile's policy applies as ever, so what it refuses fails here too. What needs the machine
// is left out: the program, the shield, systemd, env files and the sources of secrets. The value
// of a profile's secret is its name in brackets. A launch reads its input until that ends or
// pauses for a second, and a Cmd's Dir has to exist.
package wrappertest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
)

// A Fake takes the place of every child. It is safe for concurrent use.
type Fake struct {
	t        testing.TB
	mu       sync.Mutex
	scripts  []*Script
	launches []*Launch
	server   server
}

// A Launch is what a child would have been given.
type Launch struct {
	Argv  []string
	Env   []string // the whole environment
	Dir   string   // empty for the caller's
	Stdin string   // all of it: a secret too, and what was typed on a terminal

	SecretFiles []string // the content of the request's
}

// A Reply is what a child does.
type Reply struct {
	Stdout, Stderr string
	ExitCode       int

	// Hang makes it write its output and then run until a time-out, Stop or the context ends it.
	Hang bool
}

// A Script holds the replies to some launches.
type Script struct {
	fake    *Fake
	prefix  []string
	replies []Reply
}

// New returns a Fake that fails the test for any launch that has no script.
func New(t testing.TB) *Fake { return &Fake{t: t} }

// Attach returns a copy of w whose Start, Run, Output, Command and Apply lead to the Fake. With nil it
// takes the strict profile.
func (f *Fake) Attach(w *wrapper.Wrapper) *wrapper.Wrapper {
	if w == nil {
		w, _ = wrapper.Open(wrapper.Options{}) // strict always opens
	}
	setup := (*launch.Handle)(w).Unpack()
	setup.Fake = attached{f}
	return (*wrapper.Wrapper)(launch.Pack(setup))
}

// On scripts the launches whose arguments start with argv. The longest match counts, and of equal
// ones the last. Without a Reply they succeed and print nothing. A request's Sh has the
// arguments sh, -c, -- and the script.
func (f *Fake) On(argv ...string) *Script {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := &Script{fake: f, prefix: slices.Clone(argv)}
	f.scripts = append(f.scripts, s)
	return s
}

// Reply adds replies for one launch each. The last one repeats.
func (s *Script) Reply(replies ...Reply) {
	s.fake.mu.Lock()
	defer s.fake.mu.Unlock()
	s.replies = append(s.replies, replies...)
}

// Launches returns those so far, in the order of their starts.
func (f *Fake) Launches() []Launch {
	f.mu.Lock()
	defer f.mu.Unlock()
	launches := make([]Launch, len(f.launches))
	for i, l := range f.launches {
		launches[i] = *l
	}
	return launches
}

// answer records a launch and chooses its reply.
func (f *Fake) answer(l *Launch) Reply {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.launches = append(f.launches, l)
	var best *Script
	for _, s := range f.scripts {
		if len(s.prefix) <= len(l.Argv) && slices.Equal(s.prefix, l.Argv[:len(s.prefix)]) && (best == nil || len(s.prefix) >= len(best.prefix)) {
			best = s
		}
	}
	switch {
	case best == nil:
		f.t.Errorf("wrappertest: no script for the launch of %q; add one with On", l.Argv)
		return Reply{ExitCode: 127}
	case len(best.replies) == 0:
		return Reply{}
	}
	reply := best.replies[0]
	if len(best.replies) > 1 {
		best.replies = best.replies[1:]
	}
	return reply
}

// input is a writer for what a launch reads.
type input struct {
	fake   *Fake
	launch *Launch
}

func (in input) Write(p []byte) (int, error) {
	in.fake.mu.Lock()
	defer in.fake.mu.Unlock()
	in.launch.Stdin += string(p)
	return len(p), nil
}

// attached has the methods that a Wrapper calls.
type attached struct{ *Fake }

// patience is how long a launch waits for more input. A program that has no use for it exits although it is still open.
const patience = time.Second

// Run writes the reply, and then reads standard input.
func (f attached) Run(ctx context.Context, l launch.Call, started func(keyboard io.Writer)) (*launch.Exit, error) {
	record := &Launch{Argv: l.Args, Env: l.Env, Dir: l.Dir, SecretFiles: l.SecretFiles}
	reply := f.answer(record)
	started(input{f.Fake, record})
	err := errors.Join(say(l.Stdout, reply.Stdout), say(l.Stderr, reply.Stderr))
	read := readWhileItComes(input{f.Fake, record}, l.Stdin)
	if reply.Hang {
		read = nil
	}
	select {
	case <-read:
		return &launch.Exit{ExitCode: reply.ExitCode}, err
	case <-ctx.Done():
		return &launch.Exit{ExitCode: -1, Signal: syscall.SIGTERM}, ctx.Err()
	}
}

// readWhileItComes copies, and closes its result at the end of the input or once that has paused.
func readWhileItComes(to io.Writer, from io.Reader) <-chan struct{} {
	read := make(chan struct{})
	finish := sync.OnceFunc(func() { close(read) })
	go func() {
		defer finish()
		buffer := make([]byte, 32<<10)
		for err := error(nil); err == nil && from != nil; {
			var n int
			pause := time.AfterFunc(patience, finish)
			n, err = from.Read(buffer) // a child takes a failure for the end
			if pause.Stop(); n > 0 {
				_, _ = to.Write(buffer[:n])
			}
		}
	}()
	return read
}

func say(w io.Writer, text string) (err error) {
	if text != "" {
		_, err = io.WriteString(w, text)
	}
	return err
}
