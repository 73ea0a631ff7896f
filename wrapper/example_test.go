//go:build linux

package wrapper_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
)

func ExampleCommand() {
	out, err := wrapper.Command(context.Background(), "env").Output()
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		name, _, _ := strings.Cut(line, "=")
		fmt.Println(name)
	}
	// Output:
	// LC_ALL
	// PATH
}

func ExampleWrapper_Apply() {
	w, err := wrapper.Load("", "utf8")
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command("printenv", "LC_ALL") // built by code that knows nothing of hermex
	if err := w.Apply(cmd); err != nil {
		log.Fatal(err)
	}
	out, _ := cmd.Output()
	fmt.Print(string(out))
	// Output: C.UTF-8
}

func ExampleWrapper_Run() {
	w, err := wrapper.Load("", "agent")
	if err != nil {
		log.Fatal(err)
	}
	for _, fromModel := range []map[string]string{{"GREETING": "hello"}, {"LD_PRELOAD": "/tmp/x.so"}} {
		result, err := w.Run(context.Background(), wrapper.Request{
			Argv:    []string{"printenv", "GREETING"},
			Env:     fromModel,
			Timeout: time.Minute,
		})
		var refusal *wrapper.Error
		if errors.As(err, &refusal) {
			fmt.Println(refusal.Message)
			continue
		}
		fmt.Print(string(result.Stdout))
	}
	// Output:
	// hello
	// refusing to set "LD_PRELOAD" for an untrusted caller: it steers the dynamic loader or the C library
}

func ExampleSecret() {
	w, err := wrapper.Load("")
	if err != nil {
		log.Fatal(err)
	}
	key := wrapper.NewSecret([]byte("open sesame"))
	out, err := w.Output(context.Background(), wrapper.Request{Argv: []string{"wc", "-c"}, Secret: key})
	key.Wipe()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(key, " ", string(out))
	// Output: [redacted] 11
}
