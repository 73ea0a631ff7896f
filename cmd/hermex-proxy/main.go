// Command hermex-proxy carries the connections of a child's network, and puts the real value of a secret with hosts
// into its requests. hermex starts it, and it has no use by hand. docs/reference/network.md describes it.
//
// It is a program of its own because the packages for TLS and HTTP would slow every start of hermex.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/proxy"
)

func main() {
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeSocket == 0 || len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, "hermex-proxy: only hermex starts this program, for network and for a secret with hosts")
		fmt.Fprintln(os.Stderr, "hermex-proxy: hint: try hermex run --secret NAME=file:PATH --secret-hosts NAME=HOST COMMAND")
		os.Exit(2)
	}
	runtime.GOMAXPROCS(1) // a request passes through several goroutines, and waking a thread for each takes longer than their work
	// systemd signals a whole unit, and a child that shuts down may still have requests to make.
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	if err := closeMemory(); err != nil || proxy.Serve(launcher()) != nil {
		os.Exit(1) // hermex reports it
	}
}
