// Package way names the ways to launch a child. The table of keys says which of them can honour each key.
package way

// A Set holds one way or several.
type Set uint8

// The ways.
const (
	Cmd     Set = 1 << iota // an exec.Cmd that the caller starts
	InPlace                 // this process execs the program
	Keeper                  // supervised, with a keeper that holds the whole tree
	Group                   // supervised, with only a process group or a job object
	Runner                  // handed to a Runner that is not Local
	Script                  // stored in a script wrapper, which hermex launches later
	Static                  // compiled into a static wrapper

	Every = Cmd | InPlace | Keeper | Group | Runner | Script | Static
)
