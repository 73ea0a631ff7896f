package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A user is whom a test's programs run as. The zero value is the test's own.
type user uint32

const nobody user = 65534

// eachUser runs a test as root and as an ordinary user.
func eachUser(t *testing.T, test func(*testing.T, user)) {
	t.Parallel()
	t.Run("root", func(t *testing.T) {
		if os.Getuid() != 0 {
			t.Skip("this part needs root")
		}
		t.Parallel()
		test(t, 0)
	})
	t.Run("user", func(t *testing.T) {
		if t.Parallel(); os.Getuid() == 0 {
			test(t, nobody)
		} else {
			test(t, 0)
		}
	})
}

// owning gives a folder from t.TempDir to the user, and returns what makes a program run as that user.
func (u user) owning(t *testing.T, dir string) *syscall.SysProcAttr {
	t.Helper()
	if u == 0 {
		return nil
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, int(u), int(u)))
	})
	if err := errors.Join(err, os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(u), Gid: uint32(u)}}
}
