package testkit

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// root is the module's folder, as the tests of a command see it.
const root = "../.."

// A Release is a line of the file commits, which docs/contributing/compatibility.md describes.
type Release struct {
	Index  int // counted from 0
	Commit string
}

// EachRelease runs a subtest for the release with the index since, and for each later one.
func EachRelease(t *testing.T, since int, test func(*testing.T, Release)) {
	list, err := os.ReadFile(root + "/cmd/hermex/testdata/released/commits")
	commits := strings.Fields(string(list))
	if len(commits) <= since {
		t.Fatalf("there is no release %d: %v", since, err)
	}
	for i, commit := range commits[since:] {
		t.Run(commit[:7], func(t *testing.T) { test(t, Release{since + i, commit}) })
	}
}

// building keeps two tests from building the same program.
var building sync.Mutex

// Build returns the release's program of that name, below dir. A release never changes, so the user's cache keeps a copy.
func (r Release) Build(t *testing.T, dir, name string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	program := filepath.Join(dir, r.Commit, name)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	cache, noCache := os.UserCacheDir()
	kept := filepath.Join(cache, "hermex", "releases", r.Commit+"-"+runtime.Version()+"-"+runtime.GOARCH, name)
	if noCache == nil && copyProgram(kept, program) == nil {
		return program
	}
	var archive, complaint bytes.Buffer
	//hermex:allow git needs the user's own settings, such as safe.directory
	git := exec.Command(Need(t, "git"), "-C", root, "archive", "--format=zip", "-0", r.Commit)
	if git.Stdout, git.Stderr = &archive, &complaint; git.Run() != nil {
		Lacks(t, fmt.Sprintf("the git history with the released commit %s: %s", r.Commit, &complaint))
	}
	source := t.TempDir()
	files, err := zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	if err == nil {
		err = os.CopyFS(source, files)
	}
	if err == nil {
		// With -C in front, Go leaves out the race detector, which has nothing to find in a release.
		// With -trimpath, the build cache serves it although its folder is new.
		err = Go("-C", source, "build", "-trimpath", "-ldflags=-w", "-o", program, "./cmd/"+name)
	}
	if err != nil {
		t.Fatal(err)
	}
	if noCache == nil {
		_ = copyProgram(program, kept) // or else the next run builds it again
	}
	return program
}

// copyProgram leaves no half of one, since the tests of another package may be looking for it.
func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	syscall.ForkLock.RLock() // a fork in another test must not hold the file open for writing when it is executed
	defer syscall.ForkLock.RUnlock()
	draft := fmt.Sprint(to, ".", os.Getpid())
	if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(draft, data, 0o755)); err != nil {
		return err
	}
	return os.Rename(draft, to)
}
