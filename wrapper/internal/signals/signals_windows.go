package signals

import "syscall"

// Numbers is empty: Windows has no signal to ignore.
func Numbers([]string) []int { return nil }

// Name describes the signal.
func Name(signal syscall.Signal) string { return signal.String() }

func nameOf(int) string { return "" }
