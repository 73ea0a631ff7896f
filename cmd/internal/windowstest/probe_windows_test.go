package windowstest

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// A report is what the probe saw when it started.
type report struct {
	Program, Dir string
	Args, Env    []string
}

// probeVerbs are what the test program does as a child, under the name probe.exe.
var probeVerbs = map[string]func(args []string){
	"report": func(args []string) {
		r := report{Args: args, Env: os.Environ()}
		r.Program, _ = os.Executable()
		r.Dir, _ = os.Getwd()
		_ = json.NewEncoder(os.Stdout).Encode(r)
	},
	"exit": func(args []string) { os.Exit(number(args[0])) },
	"cat":  func([]string) { _, _ = io.Copy(os.Stdout, os.Stdin) },
	"hold": func(args []string) { hold(args[0]) },

	// The orphan has no living parent and no console, but it has the child's streams.
	"tree": func(args []string) {
		check(again(0, "orphan", args[0]+`\orphan`).Wait())
		hold(args[0] + `\child`)
		os.Exit(3)
	},
	"orphan": func(args []string) {
		again(windows.DETACHED_PROCESS|windows.CREATE_NEW_PROCESS_GROUP, "hold", args[0])
	},
	"break-away": func(args []string) { again(windows.CREATE_BREAKAWAY_FROM_JOB, "hold", args[0]) },

	// The second part is written while the reader is busy with the first.
	"two-parts": func(args []string) {
		again(0, "hold", args[0]+`\orphan`)
		_, _ = os.Stdout.WriteString("first")
		hold(args[0] + `\child`)
		_, _ = os.Stdout.Write(bytes.Repeat([]byte("x"), 1000))
	},
	"empty-write": func([]string) {
		var n uint32
		check(windows.WriteFile(windows.Stdout, nil, &n, nil))
		time.Sleep(200 * time.Millisecond)
		_, _ = os.Stdout.WriteString("after")
	},
	"leave-chatter": func(args []string) {
		again(0, "chatter", args[0]+`\orphan`)
		hold(args[0] + `\child`)
	},
	"chatter": func(args []string) {
		go func() {
			for err := error(nil); err == nil; {
				_, err = os.Stdout.Write(make([]byte, 512))
			}
		}()
		hold(args[0])
	},

	// It presses Ctrl-C on its console, and takes its time to clean up.
	"ctrl-c": func(args []string) {
		pressCtrlC()
		hold(args[0])
		os.Exit(7)
	},
	"ctrl-c-later": func(args []string) {
		again(0, "ctrl-c-when-let-go", args[0])
	},
	"ctrl-c-when-let-go": func(args []string) {
		hold(args[0])
		pressCtrlC()
		time.Sleep(holdLimit)
	},
}

const holdLimit = 2 * time.Minute

func number(text string) int {
	n, err := strconv.Atoi(text)
	check(err)
	return n
}

func check(err error) {
	if err != nil {
		_, _ = os.Stderr.WriteString("probe: " + err.Error())
		os.Exit(99)
	}
}

// hold writes its pid to file, waits for file.go, and writes file.done.
func hold(file string) {
	check(os.WriteFile(file, []byte(strconv.Itoa(os.Getpid())), 0o644))
	for deadline := time.Now().Add(holdLimit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(file + ".go"); err == nil {
			check(os.WriteFile(file+".done", nil, 0o644))
			return
		}
	}
}

// again starts another probe on the same streams.
func again(flags uint32, args ...string) *exec.Cmd {
	self, err := os.Executable()
	check(err)
	cmd := exec.Command(self, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: flags}
	check(cmd.Start())
	return cmd
}

// pressCtrlC returns when the event has reached this process too.
func pressCtrlC() {
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, os.Interrupt)
	check(windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0))
	<-arrived
}
