// Command host is a program on the library. It runs a shell script under a
// profile, and then shows that it can still read its own parent.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	_ "github.com/hermex-dev/hermex/wrapper/testdata/early"
)

func main() {
	w, err := wrapper.Load("", os.Args[1])
	if err != nil {
		panic(err)
	}
	result, err := w.Run(context.Background(), wrapper.Request{Sh: os.Args[2], Stdout: os.Stdout, Timeout: time.Minute})
	if err != nil {
		panic(err)
	}
	environ, _ := os.ReadFile(fmt.Sprint("/proc/", os.Getppid(), "/environ"))
	fmt.Println("shielded:", result.Shielded, "host is free:", len(environ) > 0)
}
