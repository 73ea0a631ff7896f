// Command probe is the service that the VM scenarios put behind hermex. It is
// socket-activated, reports readiness and feeds the watchdog.
//
// To the line "report" it answers with its pid and environment. After "hang" it
// stops feeding the watchdog. When stopped, it prints how many SIGTERMs it got.
package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"
	"github.com/coreos/go-systemd/v22/daemon"
)

// linger is how long the probe waits for a SIGTERM that should not come.
const linger = 3 * time.Second

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		os.Exit(1)
	}
}

func run() error {
	// Taken first: activation removes its variables.
	report := fmt.Sprintf("%d\n%s\n", os.Getpid(), strings.Join(os.Environ(), "\n"))
	terms := make(chan os.Signal, 16)
	signal.Notify(terms, syscall.SIGTERM)

	listeners, err := activation.Listeners()
	if err != nil || len(listeners) != 1 || listeners[0] == nil {
		return errors.Join(errors.New("want one socket from systemd"), err)
	}
	interval, err := daemon.SdWatchdogEnabled(false)
	if err != nil || interval == 0 {
		return errors.Join(errors.New("the watchdog is not meant for this process"), err)
	}
	if sent, err := daemon.SdNotify(false, daemon.SdNotifyReady); !sent {
		return errors.Join(errors.New("cannot report readiness"), err)
	}

	feed := time.NewTicker(interval / 10)
	go serve(listeners[0], report, feed.Stop)
	for {
		select {
		case <-feed.C:
			if _, err := daemon.SdNotify(false, daemon.SdNotifyWatchdog); err != nil {
				return err
			}
		case <-terms:
			time.Sleep(linger)
			fmt.Println("SIGTERM:", 1+len(terms))
			return nil
		}
	}
}

func serve(listener net.Listener, report string, hang func()) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		// A scenario notices a failed read or write by the missing answer.
		request, _ := bufio.NewReader(conn).ReadString('\n')
		switch request {
		case "report\n":
			_, _ = conn.Write([]byte(report))
		case "hang\n":
			hang()
		}
		_ = conn.Close()
	}
}
