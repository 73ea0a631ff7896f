package child

import "syscall"

// Become always fails: Windows has no exec.
func Become(*Spec) *Failure { return &Failure{Exec, syscall.EWINDOWS} }
