// Package forked has no code. The packages below it hold all that runs between a fork and an exec,
// without the Go runtime: see package raw. They import only syscall: see package keeper.
package forked
