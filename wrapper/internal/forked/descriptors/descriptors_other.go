//go:build unix && !linux

package descriptors

const openDescriptors = "/dev/fd"

func tableSize() (size int, known bool) { return 0, false }

// Lockable lists those that may hold a lock.
func Lockable() []int { return Leaking() }

// ToClose lists what a child that os/exec starts now would inherit.
func ToClose() []int { return Leaking() }
