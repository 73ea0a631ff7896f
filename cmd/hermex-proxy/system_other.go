//go:build !linux

package main

import "os"

// closeMemory has nothing to do: a secret with hosts needs Linux.
func closeMemory() error { return nil }

func launcher() *os.File { return os.Stdin }
