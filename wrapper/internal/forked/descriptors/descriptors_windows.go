// Package descriptors has nothing to do on Windows, where a child gets only the handles that it is given.
package descriptors

// Inheritable is always false.
func Inheritable(int) bool { return false }

// Leaking is always empty.
func Leaking() []int { return nil }

// Lockable is always empty.
func Lockable() []int { return nil }

// ToClose is always empty.
func ToClose() []int { return nil }
