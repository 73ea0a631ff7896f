package testkit

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

// catchIgnored handles the signals that this process inherited as ignored, as under nohup.
// They still have no effect here, but the programs that it starts get their default actions.
func catchIgnored() {
	status, _ := os.ReadFile("/proc/self/status") // other systems' tests do not depend on it
	_, rest, _ := strings.Cut(string(status), "SigIgn:")
	var ignored uint64
	_, _ = fmt.Sscanf(rest, "%x", &ignored)
	for bit := range 64 {
		if ignored>>bit&1 == 1 {
			signal.Notify(make(chan os.Signal, 1), syscall.Signal(bit+1))
		}
	}
}
