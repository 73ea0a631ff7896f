//go:build linux

package wrapper_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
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

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A terminal program is asked a question, and then stopped.
func ExampleWrapper_Start() {
	w := must(wrapper.Load("", "agent"))
	p := must(w.Start(context.Background(), wrapper.Request{
		Sh:  `stty -echo; echo "Name?"; read name; echo "Hello, $name"; sleep 999`,
		TTY: true,
	}))
	screen := bufio.NewScanner(p.Stdout())
	screen.Scan() // the question
	must(p.Write([]byte("Ada\n")))
	screen.Scan()
	p.Stop()
	fmt.Println(screen.Text(), "/", must(p.Wait()).Err())
	// Output: Hello, Ada / sh: killed by SIGTERM
}

// The child gets an *os.File itself, so two commands can share a pipe.
func ExampleWrapper_Start_pipeline() {
	ctx, w := context.Background(), must(wrapper.Load(""))
	read, write, err := os.Pipe()
	if err != nil {
		log.Fatal(err)
	}
	seq := must(w.Start(ctx, wrapper.Request{Argv: []string{"seq", "100000"}, Stdout: write}))
	write.Close() // or wc would never see the end
	lines := must(w.Output(ctx, wrapper.Request{Argv: []string{"wc", "-l"}, Stdin: read}))
	read.Close()
	fmt.Printf("%v %s", must(seq.Wait()).Err(), lines)
	// Output: <nil> 100000
}

// Two secrets reach one program, as "cryptsetup luksAddKey --key-file=- DEVICE /dev/fd/3" needs.
func ExampleWrapper_Output() {
	_, err := must(wrapper.Load("")).Output(context.Background(), wrapper.Request{
		Argv:        []string{"cmp", "-s", "-", "/dev/fd/3"},
		Secret:      wrapper.NewSecret([]byte("old passphrase")),
		SecretFiles: []*wrapper.Secret{wrapper.NewSecret([]byte("new passphrase"))},
	})
	fmt.Println(err)
	// Output: cmp: exit status 1
}

// A secret becomes a variable through its source, which is read at each launch. For a token that
// this program already holds, add it to Options.Environ, and name it with the source "env".
func ExampleWrapper_With() {
	source := map[string]any{"command": []string{"echo", "made-up-token"}} // or {"file": "/etc/app/token"}
	w := must(must(wrapper.Load("")).With(map[string]any{"secrets": map[string]any{"API_TOKEN": source}}))
	fmt.Printf("%s", must(w.Command(context.Background(), "printenv", "API_TOKEN").Output()))
	// Output: made-up-token
}

func ExampleWrapper_Explain() {
	w := must(must(wrapper.Load("")).With(map[string]any{"need": []string{"POOL_NAME"}}))
	plan, refusal := w.Explain(wrapper.Request{Argv: []string{"date"}})
	fmt.Println(plan.Absent, refusal != nil)
	// Output: [POOL_NAME] true
}

// polite runs every command at a low priority.
type polite struct{}

func (polite) Run(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
	l.Path, l.Args = "/usr/bin/env", append([]string{"env", "nice", "-n", "40", l.Path}, l.Args[1:]...)
	return wrapper.Local{}.Run(ctx, l)
}

func ExampleRunner() {
	w := must(wrapper.Load("", "agent"))
	fmt.Printf("%s", must(w.Output(context.Background(), wrapper.Request{Argv: []string{"nice"}, Runner: polite{}})))
	// Output: 19
}
