package shield

// A Lack is why there can be no shield here.
type Lack string

func (l Lack) Error() string { return string(l) }

// NoCapset is the one that no newer kernel mends.
const NoCapset Lack = "a system call filter forbids capset, with which it drops capabilities"
