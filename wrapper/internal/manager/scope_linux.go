package manager

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	units "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// CheckScope refuses what [StartScope] is sure to, and changes nothing.
func CheckScope(limit profile.Limit) error {
	_, err := planScope(limit)
	return err
}

func planScope(limit profile.Limit) (*placement, error) {
	if err := managerExists(); err != nil {
		return nil, noManager(err)
	}
	return place(os.DirFS("/"), os.Geteuid(), limit)
}

func managerExists() error {
	socket := "/run/systemd/private"
	if os.Geteuid() != 0 {
		socket = userBus()
	} else if systemBusExists() == nil {
		return nil
	}
	_, err := os.Stat(socket)
	return err
}

func noManager(err error) error {
	return fault.New("the systemd runner needs a running systemd, and for a user their own manager; or use --runner direct",
		"cannot reach systemd: %v", socketCause(err))
}

func userBus() string { return "/run/user/" + strconv.Itoa(os.Geteuid()) + "/bus" }

// StartScope moves a process to a transient scope with limits, those of this process's cgroup too.
// Root uses the system's manager, anyone else their own. The scope goes away with its last process.
func StartScope(ctx context.Context, pid int, description string, limit profile.Limit) error {
	placed, err := planScope(limit)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := connect(ctx)
	if err != nil {
		return noManager(err)
	}
	defer conn.Close()

	properties := append(placed.properties(),
		units.PropDescription(description), units.PropPids(uint32(pid)), property("CollectMode", "inactive-or-failed"))

	const hint = "see the journal for systemd's reason"
	name := fmt.Sprintf("hermex-%d-%x.scope", pid, time.Now().UnixNano())
	outcome := make(chan string, 1)
	if _, err := conn.StartTransientUnitContext(ctx, name, "fail", properties, outcome); err != nil {
		return fault.New(hint, "systemd refuses the scope: %v", err)
	}
	select {
	case result := <-outcome:
		if result != "done" {
			return fault.New(hint, "systemd could not start the scope: %s", result)
		}
	case <-ctx.Done():
		return fault.New(hint, "systemd did not start the scope in time")
	}
	return placed.confirm(os.DirFS("/"), name)
}

// connect dials the user's bus itself, since godbus may start dbus-launch to find it.
func connect(ctx context.Context) (*units.Conn, error) {
	if os.Geteuid() == 0 {
		return units.NewWithContext(ctx)
	}
	uid := strconv.Itoa(os.Geteuid())
	return units.NewConnection(func() (*dbus.Conn, error) {
		return dbus.Connect("unix:path="+userBus(), dbus.WithContext(ctx), dbus.WithAuth(dbus.AuthExternal(uid)))
	})
}
