//go:build unix && !linux

package descriptors

const openDescriptors = "/dev/fd"

func tableSize() (size int, known bool) { return 0, false }
