// Package signals converts between the names and numbers of signals.
package signals

// Ignorable lists the signals that ignore_signal accepts, without SIG.
var Ignorable = []string{
	"HUP", "INT", "QUIT", "PIPE", "ALRM", "TERM", "USR1", "USR2", "CHLD", "TSTP", "TTIN", "TTOU", "XCPU", "XFSZ", "WINCH",
}
