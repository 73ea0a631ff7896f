//go:build !linux

// Package shield cuts a process off from the processes outside its own tree, on Linux.
package shield

// AllowsMounts is never asked here.
func AllowsMounts(int) bool { return false }

// Probe returns 0 and why there can be no shield.
func Probe() (abi int, err error) { return 0, Lack("it works on Linux only") }
