//go:build !linux

// Package shield cuts a process off from the processes outside its own tree, on Linux.
package shield

// Probe returns 0 and why there can be no shield.
func Probe() (abi int, whyNot string) { return 0, "it works on Linux only" }
