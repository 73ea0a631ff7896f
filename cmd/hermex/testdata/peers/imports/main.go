// Command imports is goexec with the launcher's dependencies: what their initialisation costs, unused.
package main

import (
	"os"
	"syscall"

	_ "github.com/BurntSushi/toml"
	_ "github.com/coreos/go-systemd/v22/dbus"
	_ "github.com/spf13/cobra"
)

func main() { panic(syscall.Exec(os.Args[1], os.Args[1:], nil)) }
