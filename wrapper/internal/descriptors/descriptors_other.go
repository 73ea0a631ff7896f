//go:build unix && !linux

package descriptors

const openDescriptors = "/dev/fd"

func markAll() bool { return false }
