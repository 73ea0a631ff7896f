// Package manager holds the dealings with systemd and logind: locks, scopes, notifications, credentials and sockets.
// On systems other than Linux, what needs systemd returns an error.
package manager

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// Credential returns the file of a credential, given the value of CREDENTIALS_DIRECTORY.
func Credential(directory, name string) (string, error) {
	hint := "run this from a unit that has LoadCredential=" + name + ":FILE"
	if !filepath.IsAbs(directory) {
		return "", fault.New(hint, "there is no credential %q: CREDENTIALS_DIRECTORY is not set", name)
	}
	path := filepath.Join(directory, name)
	if _, err := os.Stat(path); err != nil {
		return "", fault.New(hint, "there is no credential %q: %v", name, fault.Cause(err))
	}
	return path, nil
}

// Sockets lists the descriptors of socket activation, given LISTEN_PID and LISTEN_FDS. There are
// none unless they were meant for this process.
//
// go-systemd's activation package would mark them close-on-exec.
func Sockets(listenPID, listenFDs string) []int {
	const first = 3
	count, err := strconv.ParseUint(listenFDs, 10, 16)
	if err != nil || listenPID != strconv.Itoa(os.Getpid()) {
		return nil
	}
	fds := make([]int, count)
	for i := range fds {
		fds[i] = first + i
	}
	return fds
}
