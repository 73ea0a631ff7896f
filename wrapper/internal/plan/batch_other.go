//go:build !windows

package plan

// interpretBatch has nothing to do, since only Windows has batch files.
func interpretBatch(p program) (program, error) { return p, nil }
