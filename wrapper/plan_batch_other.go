//go:build !windows

package wrapper

// interpretBatch has nothing to do, since only Windows has batch files.
func (*plan) interpretBatch() error { return nil }
