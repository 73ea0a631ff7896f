//go:build unix && !linux

package descriptors

const openDescriptors = "/dev/fd"

func tableSize() (size int, known bool) { return 0, false }

// ToClose lists what a child that os/exec starts now would inherit.
func ToClose() []int { return Leaking() }
