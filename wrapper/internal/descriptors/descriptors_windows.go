// Package descriptors has nothing to do on Windows, where a child gets only the handles that it is given.
package descriptors

// Inheritable is always false.
func Inheritable(int) bool { return false }

// Leaking is always empty.
func Leaking() []int { return nil }

// LeakingAmong is always empty.
func LeakingAmong(int, int) []int { return nil }

// Bound is always 0.
func Bound() int { return 0 }
