package manager

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

const inProgress = "org.freedesktop.login1.OperationInProgress"

// privateBus starts a bus, and makes it this test's system bus.
func privateBus(t *testing.T) *dbus.Conn {
	daemon, dir := testkit.Need(t, "dbus-daemon"), t.TempDir()
	config := filepath.Join(dir, "bus.conf")
	text := `<busconfig><listen>unix:dir=` + dir + `</listen>
		<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	//hermex:allow the helper depends on this package
	cmd := exec.CommandContext(t.Context(), daemon, "--nofork", "--nosyslog", "--print-address", "--config-file="+config)
	cmd.Env = []string{}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DBUS_SYSTEM_BUS_ADDRESS", strings.TrimSpace(address))
	conn, err := dbus.Connect(strings.TrimSpace(address))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// mockLogind answers its first calls with an error, and the others with a lock. What is written to that lock comes out of the pipe.
func mockLogind(t *testing.T, refusal string, refusals int32) (calls *atomic.Int32, pipe io.Reader) {
	conn := privateBus(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close(); w.Close() })
	calls, lock := new(atomic.Int32), dbus.UnixFD(w.Fd())
	err = conn.ExportMethodTable(map[string]any{"Inhibit": func(_, _, _, _ string) (dbus.UnixFD, *dbus.Error) {
		if calls.Add(1) <= refusals {
			return 0, dbus.NewError(refusal, []any{"not now"})
		}
		return lock, nil
	}}, "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
	if err == nil {
		_, err = conn.RequestName("org.freedesktop.login1", 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	return calls, r
}

func TestInhibitWaitsForAResume(t *testing.T) {
	calls, pipe := mockLogind(t, inProgress, 2)
	lock, err := Inhibit(t.Context(), "sleep", "test")
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if _, err := lock.(io.Writer).Write([]byte{'x'}); err != nil {
		t.Fatal(err)
	}
	got := []byte{0}
	if _, err := pipe.Read(got); got[0] != 'x' || calls.Load() != 3 {
		t.Errorf("read %q, %v after %d calls; want logind's lock after 3", got, err, calls.Load())
	}
}

func TestInhibitGivesUp(t *testing.T) {
	calls, _ := mockLogind(t, inProgress, 1000)
	_, err := inhibit(t.Context(), "sleep", "test", time.Second)
	if err == nil || !strings.Contains(err.Error(), "under way") || calls.Load() < 2 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestInhibitEndsWithItsContext(t *testing.T) {
	calls, _ := mockLogind(t, inProgress, 1000)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		for calls.Load() < 2 && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if _, err := Inhibit(ctx, "sleep", "test"); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	bus, err := dbus.ConnectSystemBus() // the private one
	if err != nil {
		t.Fatal(err)
	}
	defer bus.Close()
	testkit.Eventually(t, "it has left the bus, and so can ask no more", func() bool {
		var names []string
		err := bus.BusObject().Call("org.freedesktop.DBus.ListNames", 0).Store(&names)
		clients := slices.DeleteFunc(names, func(name string) bool { return name[0] != ':' })
		return err == nil && len(clients) == 2 // the mock, and this one
	})
	if n := calls.Load(); n > 3 {
		t.Errorf("it went on asking: %d calls", n)
	}
}

func TestInhibitTakesOtherRefusalsAtOnce(t *testing.T) {
	calls, _ := mockLogind(t, "org.freedesktop.DBus.Error.AccessDenied", 1)
	if _, err := Inhibit(t.Context(), "sleep", "test"); err == nil || !strings.Contains(err.Error(), "polkit") || calls.Load() != 1 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}
