// Package mend keeps a running child's paths protected. The kernel drops a mount when its file is
// replaced from outside, as editors and git do, and a new file has none.
package mend
