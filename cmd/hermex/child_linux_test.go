package main

import (
	"bufio"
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
		execWithout(args[0], args[1:])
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

// execWithout runs a command on what looks like an older kernel: one system call gives ENOSYS.
func execWithout(call string, argv []string) {
	runtime.LockOSThread()
	number := map[string]uint32{"landlock": unix.SYS_LANDLOCK_CREATE_RULESET, "close_range": unix.SYS_CLOSE_RANGE}[call]
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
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
