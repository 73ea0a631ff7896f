// Package manager holds the dealings with systemd and logind: locks, scopes, notifications, credentials and sockets.
// On systems other than Linux, what needs systemd returns an error.
package manager
