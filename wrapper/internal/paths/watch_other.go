//go:build !linux

package paths

// A Watch exists only on Linux, as a View does.
type Watch struct{}
