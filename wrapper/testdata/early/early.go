// Package early stands for a package of the host program that does something when it is initialised.
package early

import "os"

func init() { os.Stdout.WriteString("init\n") }
