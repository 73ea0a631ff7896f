//go:build !linux

package osfile

// CheckMemory has no filter to fear. What takes a file in memory is refused here for other reasons.
func CheckMemory() error { return nil }
