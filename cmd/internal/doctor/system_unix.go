//go:build unix

package doctor

import (
	"os"
	"path/filepath"
	"syscall"
)

// listen accepts nothing: a connection that the kernel queues shows that the way is open.
func listen(names ...string) (stop func(), err error) {
	var fds []int
	stop = func() {
		for _, fd := range fds {
			syscall.Close(fd)
		}
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		fd, err := withSocket(name, syscall.Bind)
		if fds = append(fds, fd); err == nil {
			err = syscall.Listen(fd, 1)
		}
		if err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

func connects(name string) bool {
	fd, err := withSocket(name, syscall.Connect)
	syscall.Close(fd)
	return name != "" && err == nil
}

// withSocket goes to a socket's folder for the call, since an address has only about 100 bytes.
func withSocket(name string, call func(int, syscall.Sockaddr) error) (int, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return -1, err
	}
	syscall.CloseOnExec(fd)
	if here, err := os.Getwd(); err == nil && filepath.IsAbs(name) && os.Chdir(filepath.Dir(name)) == nil {
		defer os.Chdir(here) //nolint:errcheck // it was there a moment ago
		name = filepath.Base(name)
	}
	return fd, call(fd, &syscall.SockaddrUnix{Name: name})
}

// canChange counts a file that lacks the permission, if its owner could add that.
func canChange(file string) bool {
	const write, readOnly = 2, 1
	var info syscall.Stat_t
	var mount syscall.Statfs_t
	return syscall.Access(file, write) == nil ||
		syscall.Stat(file, &info) == nil && int(info.Uid) == syscall.Geteuid() && syscall.Statfs(file, &mount) == nil && mount.Flags&readOnly == 0
}
