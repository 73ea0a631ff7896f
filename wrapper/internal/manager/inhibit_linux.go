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
		lock *os.File
		err  error
	}
	answered := make(chan answer)
	go func() { // login1 takes no context
		lock, err := inhibit(ctx, what, why, resumeTime)
		select {
		case answered <- answer{lock, err}:
		case <-ctx.Done():
			lock.Close()
		}
	}()
	select {
	case a := <-answered:
		if a.err != nil {
			return nil, a.err
		}
		return a.lock, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func inhibit(ctx context.Context, what, why string, patience time.Duration) (*os.File, error) {
	conn, err := login1.New()
	if err != nil {
		return nil, noBus(what, err)
	}
	defer conn.Close()
	lock, err := conn.Inhibit(what, "hermex", why, "block")
	for deadline := time.Now().Add(patience); busy(err) && time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(retryPause):
		}
		lock, err = conn.Inhibit(what, "hermex", why, "block")
	}
	switch {
	case busy(err):
		return nil, fault.New("start it again when the system is up; in a unit, use Restart=on-failure",
			"logind cannot inhibit %s: a sleep or shutdown is still under way after %v", what, patience).Because(err)
	case denied(err):
		return nil, fault.New("run it as root, or allow org.freedesktop.login1.inhibit-block-* for this user in a polkit rule",
			"logind refuses to inhibit %s: %v", what, err)
	case err != nil:
		return nil, fault.New(noLogind, "logind cannot inhibit %s: %v", what, err)
	}
	return lock, nil
}

func busy(err error) bool {
	var refusal dbus.Error
	return errors.As(err, &refusal) && refusal.Name == "org.freedesktop.login1.OperationInProgress"
}

func denied(err error) bool {
	var refusal dbus.Error
	return errors.As(err, &refusal) && (refusal.Name == "org.freedesktop.DBus.Error.AccessDenied" ||
		refusal.Name == "org.freedesktop.DBus.Error.InteractiveAuthorizationRequired")
}

// socketCause leaves out the socket's address, which may be a variable's value.
func socketCause(err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno
	}
	return errors.New("no usable connection")
}
