package manager

import (
	"bytes"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// Relay passes sd_notify messages and their descriptors on to target, the manager's
// NOTIFY_SOCKET, as this process's own. With NotifyAccess=main systemd hears no other process.
//
// It listens on the first of the files that it can make, where "" is an abstract address, and returns that
// for the child. Messages count only if accept takes their sender's pid. Closing the relay delivers those that still wait.
func Relay(target string, files []string, accept func(pid int) bool) (address string, relay io.Closer, err error) {
	r := &notifyRelay{target: &unix.SockaddrUnix{Name: target}, accept: accept, done: make(chan struct{})}
	if address, err = r.listen(files); err != nil {
		return "", nil, fault.New("allow the service AF_UNIX sockets and a temporary folder", "cannot relay the child's notifications: %v", err)
	}
	go r.run()
	return address, r, nil
}

type notifyRelay struct {
	socket int
	file   string
	target unix.Sockaddr
	accept func(pid int) bool
	done   chan struct{}
}

func (r *notifyRelay) listen(files []string) (address string, err error) {
	if r.socket, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return "", err
	}
	if err = unix.SetsockoptInt(r.socket, unix.SOL_SOCKET, unix.SO_PASSCRED, 1); err == nil {
		err = unix.ENOENT
		for i := 0; i < len(files) && err != nil; i++ {
			r.file, err = files[i], unix.Bind(r.socket, &unix.SockaddrUnix{Name: files[i]})
		}
	}
	if err == nil && r.file != "" {
		err = unix.Chmod(r.file, 0o666) // a daemon may become another user
	}
	var bound unix.Sockaddr
	if err == nil {
		bound, err = unix.Getsockname(r.socket)
	}
	if err != nil {
		unix.Close(r.socket)
		return "", err
	}
	return bound.(*unix.SockaddrUnix).Name, nil
}

func (r *notifyRelay) run() {
	defer close(r.done)
	const mostDescriptors = 253
	message := make([]byte, 64<<10)
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(4*mostDescriptors))
	for {
		n, controlSize, _, _, err := unix.Recvmsg(r.socket, message, control, unix.MSG_CMSG_CLOEXEC)
		if err == unix.EINTR {
			continue
		}
		sender, fds := parseControl(control[:controlSize])
		if err != nil || n == 0 && sender == 0 {
			return // shut down and empty
		}
		if text := withoutMainPID(message[:n]); len(text) > 0 && r.accept(sender) {
			var rights []byte
			if len(fds) > 0 {
				rights = unix.UnixRights(fds...)
			}
			// Like sd_notify's own failures, this has nobody to report to.
			_ = unix.Sendmsg(r.socket, text, rights, r.target, unix.MSG_NOSIGNAL)
		}
		for _, fd := range fds {
			unix.Close(fd)
		}
	}
}

func parseControl(control []byte) (sender int, fds []int) {
	messages, _ := unix.ParseSocketControlMessage(control)
	for i := range messages {
		if credentials, err := unix.ParseUnixCredentials(&messages[i]); err == nil {
			sender = int(credentials.Pid)
		} else if rights, err := unix.ParseUnixRights(&messages[i]); err == nil {
			fds = append(fds, rights...)
		}
	}
	return sender, fds
}

// withoutMainPID keeps this process the main one. Otherwise systemd would hear the relay no more.
func withoutMainPID(message []byte) (kept []byte) {
	for line := range bytes.Lines(message) {
		if !bytes.HasPrefix(line, []byte("MAINPID")) {
			kept = append(kept, line...)
		}
	}
	return kept
}

func (r *notifyRelay) Close() error {
	_ = unix.Shutdown(r.socket, unix.SHUT_RD) // what is queued can still be read
	<-r.done
	if r.file != "" {
		_ = unix.Unlink(r.file) // the child may have removed it
	}
	return os.NewSyscallError("close", unix.Close(r.socket))
}
