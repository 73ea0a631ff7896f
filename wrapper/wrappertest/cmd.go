package wrappertest

import (
	"encoding/gob"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// An exec.Cmd has to start a real process. That is the test's own executable, which this package's
// init takes over. It tells the Fake what it was given, over a socket, and acts out the reply.

// variable holds the socket's path. The Launch is recorded without it.
const variable = "HERMEX_WRAPPERTEST"

type server struct {
	once   sync.Once
	socket string
	err    error
}

// Divert points a Cmd at the Fake.
func (f attached) Divert(cmd *exec.Cmd) (err error) {
	if f.server.once.Do(f.listen); f.server.err != nil {
		return f.server.err
	}
	cmd.Env = append(cmd.Env, variable+"="+f.server.socket)
	cmd.Path, err = os.Executable()
	return err
}

func (f *Fake) listen() {
	dir, err := os.MkdirTemp("", "hermex-") // not the test's own: a socket's path has to be short
	if f.server.err = err; err != nil {
		return
	}
	f.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	f.server.socket = filepath.Join(dir, "fake")
	listener, err := net.Listen("unix", f.server.socket)
	if f.server.err = err; err != nil {
		return
	}
	f.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go f.serve(conn)
		}
	}()
}

// serve closes the connection once it has all the input, which tells that process to exit.
func (f *Fake) serve(conn net.Conn) {
	defer conn.Close()
	var launch Launch
	decoder := gob.NewDecoder(conn)
	if decoder.Decode(&launch) != nil {
		return
	}
	if here, _ := os.Getwd(); osfile.Same(here, launch.Dir) {
		launch.Dir = ""
	}
	reply := f.answer(&launch)
	var chunk []byte
	for err := gob.NewEncoder(conn).Encode(reply); err == nil && decoder.Decode(&chunk) == nil; {
		if len(chunk) == 0 && !reply.Hang {
			return
		}
		_, err = input{f, &launch}.Write(chunk)
	}
}

func init() {
	if socket := os.Getenv(variable); socket != "" {
		status, err := act(socket)
		if err != nil {
			fmt.Fprintln(os.Stderr, "wrappertest:", err)
			status = 125
		}
		os.Exit(status)
	}
}

func act(socket string) (status int, err error) {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return 0, err
	}
	launch := Launch{Argv: os.Args, Env: slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, variable+"=") })}
	launch.Dir, _ = os.Getwd()
	var reply Reply
	encoder := gob.NewEncoder(conn)
	if err := encoder.Encode(launch); err != nil {
		return 0, err
	}
	if err := gob.NewDecoder(conn).Decode(&reply); err != nil {
		return 0, err
	}
	_, _ = say(os.Stdout, reply.Stdout), say(os.Stderr, reply.Stderr) // the test may have closed them
	<-readWhileItComes(chunks{encoder}, os.Stdin)
	err = encoder.Encode([]byte{}) // the end
	_, _ = io.Copy(io.Discard, conn)
	return reply.ExitCode, err
}

type chunks struct{ *gob.Encoder }

func (c chunks) Write(p []byte) (int, error) { return len(p), c.Encode(p) }
