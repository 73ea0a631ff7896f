package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

// childMain is the program that the tests have hermex start.
func childMain(mode string, args []string) {
	switch mode {
	case "signals":
		reportSignals()
	case "peek":
		pid, _ := strconv.Atoi(args[0])
		fmt.Println(strings.Join(peek(pid), " "))
	case "without":
		execFiltered(args[0], unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS), args[1:])
	case "forbid":
		execFiltered(args[0], unix.SECCOMP_RET_KILL_PROCESS, args[1:])
	case "Command", "Run":
		w, _ := wrapper.Open(wrapper.Options{Keys: map[string]any{"allow": []string{"MAKEFLAGS"}}})
		os.Exit(useLibrary(w, mode, args))
	case "sealed":
		w, _ := wrapper.Load("", "sealed")
		os.Exit(useLibrary(w, args[0], args[1:]))
	case "attempt":
		attempt(args[0], args[1:])
	}
}

// reported leaves out the signals of job control, and those that a Go program cannot report.
var reported = []syscall.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGILL, unix.SIGTRAP, unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGUSR1, unix.SIGSEGV,
	unix.SIGPIPE, unix.SIGALRM, unix.SIGTERM, unix.SIGXCPU, unix.SIGXFSZ, unix.SIGVTALRM, unix.SIGWINCH, unix.SIGIO, unix.SIGPWR, unix.SIGSYS, 40, 64,
}

// catch also gives the signal Go's handler back, which package early has taken from this binary as from hermex.
func catch(arrived chan os.Signal, sig syscall.Signal) {
	signal.Notify(arrived, sig)
	var action [4]uint64
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGSEGV), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
}

// reportSignals prints its pid, then each signal, until USR2. It reads lines as a password prompt does.
func reportSignals() {
	arrived := make(chan os.Signal, 16)
	for _, sig := range append(reported, unix.SIGUSR2) {
		catch(arrived, sig)
	}
	fmt.Println("pid", os.Getpid())
	if fd, err := unix.Open("/dev/tty", unix.O_RDONLY, 0); err == nil {
		tty := os.NewFile(uintptr(fd), "tty") // blocking, as in a C program
		go func() {
			for lines := bufio.NewScanner(tty); lines.Scan(); {
				fmt.Println("read", len(lines.Text()), "characters")
			}
		}()
	}
	for sig := range arrived {
		if fmt.Println("got", int(sig.(syscall.Signal))); sig == unix.SIGUSR2 {
			return
		}
	}
}

// peek lists the ways into another process that are open.
func peek(pid int) (open []string) {
	proc := fmt.Sprint("/proc/", pid)
	for _, way := range []string{"environ", "task/*/environ", "fd/9"} {
		paths, _ := filepath.Glob(filepath.Join(proc, way))
		for _, path := range paths {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), "canary") {
				open = append(open, way)
				break
			}
		}
	}
	if _, err := os.Open(proc + "/mem"); err == nil {
		open = append(open, "mem")
	}
	if unix.PtraceSeize(pid) == nil {
		open = append(open, "ptrace")
	}
	return open
}

// useLibrary is a Go tool that starts a command with its own streams, and exits as a shell would report.
func useLibrary(w *wrapper.Wrapper, how string, argv []string) int {
	if how == "Command" {
		cmd := w.Command(context.Background(), argv[0], argv[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		return testkit.Status(cmd.Run())
	}
	run := w.Run
	if how == "Start" {
		run = func(ctx context.Context, req wrapper.Request) (*wrapper.Result, error) {
			p, err := w.Start(ctx, req)
			if err != nil {
				return nil, err
			}
			return p.Wait()
		}
	}
	result, err := run(context.Background(), wrapper.Request{Argv: argv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		panic(err)
	}
	if result.Signal != 0 {
		return 128 + int(result.Signal)
	}
	return result.ExitCode
}

// execFiltered runs a command under a filter for some system calls. With ENOSYS that looks like
// an older kernel, and with death like systemd's SystemCallFilter=.
func execFiltered(calls string, action uint32, argv []string) {
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, number := range map[string][]uint32{
		"landlock":    {unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF},
		"close_range": {unix.SYS_CLOSE_RANGE},
		"ipc":         {unix.SYS_MEMFD_CREATE, unix.SYS_PIPE2, unix.SYS_PROCESS_VM_WRITEV},
		"capset":      {unix.SYS_CAPSET},
		"mount":       {unix.SYS_MOUNT, unix.SYS_MOVE_MOUNT},
		"signalfd":    {unix.SYS_SIGNALFD4},
	}[calls] {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1}, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); err == nil && errno == 0 {
		err = syscall.Exec(path, argv, os.Environ())
	}
	panic(err)
}
