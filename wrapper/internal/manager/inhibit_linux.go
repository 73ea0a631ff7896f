package manager

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/login1"
	"github.com/godbus/dbus/v5"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

const noLogind = "an inhibitor needs systemd-logind and the system bus; leave inhibit out on this host"

// logind grants no lock until a resume has finished, and a timer that was missed during the sleep fires before that.
const (
	resumeTime = 15 * time.Second
	retryPause = 250 * time.Millisecond
)

// CheckInhibit refuses what [Inhibit] is sure to, and changes nothing.
func CheckInhibit(what string) error {
	if err := systemBusExists(); err != nil {
		return noBus(what, err)
	}
	return nil
}

func systemBusExists() error {
	if os.Getenv("DBUS_SYSTEM_BUS_ADDRESS") != "" {
		return nil
	}
	_, err := os.Stat("/var/run/dbus/system_bus_socket") // where godbus looks
	return err
}

func noBus(what string, err error) error {
	return fault.New(noLogind, "cannot inhibit %s: the system bus is out of reach: %v", what, socketCause(err))
}

// Inhibit takes a logind lock that blocks what, such as "sleep" or "sleep:idle". The lock holds
// until it is closed, or until this process ends in any way. Keep a reference to it: the garbage
// collector would close it too.
func Inhibit(ctx context.Context, what, why string) (io.Closer, error) {
	type answer struct {
		lock io.Closer
		err  error
	}
	answered := make(chan answer)
	go func() { // login1 takes no context
		lock, err := inhibit(ctx, what, why, resumeTime)
		select {
		case answered <- answer{lock, err}:
		case <-ctx.Done():
			if err == nil {
				lock.Close()
			}
		}
	}()
	select {
	case a := <-answered:
		return a.lock, a.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func inhibit(ctx context.Context, what, why string, patience time.Duration) (io.Closer, error) {
	conn, err := login1.New()
	if err != nil {
		return nil, noBus(what, err)
	}
	defer conn.Close()
	deadline := time.Now().Add(patience)
	for {
		lock, err := conn.Inhibit(what, "hermex", why, "block")
		if err == nil {
			return lock, nil
		}
		var refusal dbus.Error
		errors.As(err, &refusal)
		switch refusal.Name {
		case "org.freedesktop.login1.OperationInProgress":
			if time.Now().After(deadline) {
				return nil, fault.New("start it again when the system is up; in a unit, use Restart=on-failure",
					"logind cannot inhibit %s: a sleep or shutdown is still under way after %v", what, patience).Because(err)
			}
		case "org.freedesktop.DBus.Error.AccessDenied", "org.freedesktop.DBus.Error.InteractiveAuthorizationRequired":
			return nil, fault.New("run it as root, or allow org.freedesktop.login1.inhibit-block-* for this user in a polkit rule",
				"logind refuses to inhibit %s: %v", what, err)
		default:
			return nil, fault.New(noLogind, "logind cannot inhibit %s: %v", what, err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryPause):
		}
	}
}

// socketCause leaves out the socket's address, which may be a variable's value.
func socketCause(err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno
	}
	return errors.New("no usable connection")
}
