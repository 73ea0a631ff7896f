package main

import (
	"os"
	"syscall"
)

// BenchmarkStart adds this file to hermex, which then execs its arguments once its packages are
// initialised. That is the least that a program of hermex's size can cost.
func init() {
	if len(os.Args) > 1 {
		panic(syscall.Exec(os.Args[1], os.Args[1:], nil))
	}
}
