package signals

import "syscall"

// Numbers is empty: Windows has no signal to ignore.
func Numbers([]string) []int { return nil }

// Name gives the name that other systems use, for the signals that a launch can end with here.
func Name(signal syscall.Signal) string {
	switch signal {
	case syscall.SIGINT:
		return "SIGINT"
	case syscall.SIGKILL:
		return "SIGKILL"
	case syscall.SIGTERM:
		return "SIGTERM"
	}
	return signal.String()
}

func nameOf(int) string { return "" }
