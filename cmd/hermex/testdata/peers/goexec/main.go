// Command goexec only execs its arguments: the least that a launcher in Go can cost.
package main

import (
	"os"
	"syscall"
)

func main() { panic(syscall.Exec(os.Args[1], os.Args[1:], nil)) }
