//go:build unix

package starts

import "syscall"

func forkExec() {
	syscall.ForkExec("x", nil, nil) // want `syscall.ForkExec starts`
}
