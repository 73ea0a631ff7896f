// Command host is a program on the library. It runs a shell script under a
// profile, in the mode run, terminal or exec, and then shows that it can still read its own parent.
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
	req, mode := wrapper.Request{Sh: os.Args[2], Timeout: time.Minute}, append(os.Args, "run")[3]
	if mode == "exec" {
		panic(w.Exec(req))
	}
	req.Stdout, req.TTY = os.Stdout, mode == "terminal"
	if w, err = w.With(map[string]any{"kill_after": 100 * time.Millisecond}); err != nil {
		panic(err)
	}
	process, err := w.Start(context.Background(), req)
	if err != nil {
		panic(err)
	}
	result, err := process.Wait()
	if err != nil {
		panic(err)
	}
	environ, _ := os.ReadFile(fmt.Sprint("/proc/", os.Getppid(), "/environ"))
	fmt.Println("shielded:", result.Shielded, "host is free:", len(environ) > 0)
}
