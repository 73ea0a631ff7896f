// Package systemd has what a program may want of systemd beside its launches: one inhibitor lock
// across several commands, and a log handler for the journal.
//
// On systems other than Linux, what needs systemd returns an error.
package systemd

import (
	"context"
	"io"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// Inhibit takes a logind lock that blocks what, such as "sleep" or "sleep:idle". The lock holds
// until it is closed, or until this process ends in any way. Keep a reference to it: the garbage
// collector would close it too.
func Inhibit(ctx context.Context, what, why string) (io.Closer, error) {
	lock, err := manager.Inhibit(ctx, what, why)
	return lock, fault.Public(err)
}

// Credential returns the file of a credential, given the value of CREDENTIALS_DIRECTORY.
func Credential(directory, name string) (string, error) {
	file, err := manager.Credential(directory, name)
	return file, fault.Public(err)
}

// Sockets lists the descriptors of socket activation, given LISTEN_PID and LISTEN_FDS.
//
// Deprecated: Apply the profile systemd, which hands them to the child.
func Sockets(listenPID, listenFDs string) []int { return manager.Sockets(listenPID, listenFDs) }

// Relay passes the sd_notify messages of the senders that accept takes on to target, as this
// process's own. It returns the address to send them to.
//
// Deprecated: Apply the profile systemd, which relays for the child.
func Relay(target string, accept func(pid int) bool) (address string, relay io.Closer, err error) {
	address, relay, err = manager.Relay(target, []string{""}, accept)
	return address, relay, fault.Public(err)
}

// StartScope moves a process to a transient scope with limits.
//
// Deprecated: Use the keys runner and limit, which move the child before it runs.
func StartScope(ctx context.Context, pid int, description string, limit manifest.Limit) error {
	return fault.Public(manager.StartScope(ctx, pid, description, limit))
}
