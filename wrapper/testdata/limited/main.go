// Command limited is a host under a system call filter that allows everything. It launches once
// with none of a resource, and once more with the limit lifted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper"
)

func main() {
	w, err := wrapper.Load("", "code")
	must(err)
	must(installFilter())
	spareThreads()
	launch := func() {
		if result, err := w.Run(context.Background(), wrapper.Request{Sh: "true"}); err != nil {
			fmt.Println("refused")
		} else {
			fmt.Println("shielded:", result.Shielded)
		}
	}
	if os.Args[1] == "reaper" { // the kernel then reaps every ordinary child at once
		signal.Ignore(unix.SIGCHLD)
		launch()
		return
	}
	resource := map[string]int{"processes": unix.RLIMIT_NPROC, "descriptors": unix.RLIMIT_NOFILE}[os.Args[1]]
	var limit unix.Rlimit
	must(unix.Getrlimit(resource, &limit))
	must(unix.Setrlimit(resource, &unix.Rlimit{Max: limit.Max}))
	launch()
	must(unix.Setrlimit(resource, &limit))
	launch()
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func installFilter() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// spareThreads leaves some idle, and the poller set up, since Go's runtime dies if it cannot have them.
func spareThreads() {
	_, _ = os.ReadFile(os.DevNull)
	const threads = 16
	var locked, ended sync.WaitGroup
	locked.Add(threads)
	for range threads {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}
