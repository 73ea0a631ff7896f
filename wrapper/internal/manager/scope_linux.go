package manager

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	units "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// CheckScope refuses what [StartScope] is sure to, and changes nothing.
func CheckScope(manifest.Limit) error {
	socket := "/run/systemd/private"
	if os.Geteuid() != 0 {
		socket = userBus()
	} else if systemBusExists() == nil {
		return nil
	}
	if _, err := os.Stat(socket); err != nil {
		return noManager(err)
	}
	return nil
}

func noManager(err error) error {
	return fault.New("the systemd runner needs a running systemd, and for a user their own manager; or use --runner direct",
		"cannot reach systemd: %v", socketCause(err))
}

func userBus() string { return "/run/user/" + strconv.Itoa(os.Geteuid()) + "/bus" }

// StartScope moves a process to a transient scope with limits. Root uses the system's manager,
// anyone else their own. The scope goes away with its last process.
func StartScope(ctx context.Context, pid int, description string, limit manifest.Limit) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := connect(ctx)
	if err != nil {
		return noManager(err)
	}
	defer conn.Close()

	properties := []units.Property{
		units.PropDescription(description),
		units.PropPids(uint32(pid)),
		property("CollectMode", "inactive-or-failed"),
	}
	var files []string // of the cgroup, each of which shows that its controller is on
	if limit.Memory > 0 {
		// With swap, the limit would only slow the child down.
		properties = append(properties, property("MemoryMax", limit.Memory), property("MemorySwapMax", uint64(0)))
		files = append(files, "memory.max")
	}
	if limit.Tasks > 0 {
		properties, files = append(properties, property("TasksMax", limit.Tasks)), append(files, "pids.max")
	}
	if limit.CPU > 0 {
		const microsecondsPerPercent = 10_000
		properties, files = append(properties, property("CPUQuotaPerSecUSec", limit.CPU*microsecondsPerPercent)), append(files, "cpu.max")
	}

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
	return checkControllers(pid, files)
}

func property(name string, value any) units.Property {
	return units.Property{Name: name, Value: dbus.MakeVariant(value)}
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

// checkControllers catches a limit that systemd accepts and cannot enforce.
func checkControllers(pid int, files []string) error {
	groups, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup") // unread, no limit is found in force
	_, group, _ := strings.Cut("\n"+string(groups), "\n0::")
	for _, file := range files {
		value, err := os.ReadFile("/sys/fs/cgroup" + strings.TrimSpace(group) + "/" + file)
		if err != nil || strings.HasPrefix(string(value), "max") {
			controller, _, _ := strings.Cut(file, ".")
			return fault.New("limits need cgroup v2, and for a user Delegate="+controller+" on user@.service",
				"systemd cannot enforce the limit: the scope has no %s controller", controller)
		}
	}
	return nil
}
