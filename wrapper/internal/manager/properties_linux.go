package manager

import (
	"path"
	"strings"

	units "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// These are systemd's names for a cgroup's limits: by file, and for io.max by field.
var (
	ceilingProperties = map[string]string{
		"memory.max": "MemoryMax", "memory.high": "MemoryHigh", "memory.swap.max": "MemorySwapMax", "memory.zswap.max": "MemoryZSwapMax",
		"pids.max": "TasksMax", "cpu.max": "CPUQuotaPerSecUSec",
	}
	setProperties = map[string]string{"cpuset.cpus": "AllowedCPUs", "cpuset.mems": "AllowedMemoryNodes"}
	ioProperties  = map[string]string{"rbps": "IOReadBandwidthMax", "wbps": "IOWriteBandwidthMax", "riops": "IOReadIOPSMax", "wiops": "IOWriteIOPSMax"}
)

func settable(file string) bool {
	return ceilingProperties[file] != "" || setProperties[file] != "" || file == "io.max"
}

type deviceLimit struct {
	Path  string
	Limit uint64
}

// properties asks systemd for the placement.
func (p *placement) properties() []units.Property {
	// systemd puts _ in front of a folder whose name could be taken for one of the kernel's files.
	list := []units.Property{units.PropSlice(strings.TrimPrefix(path.Base(p.slice), "_"))}
	for c, n := range p.limits.ceilings {
		if c.file == "io.max" {
			list = append(list, property(ioProperties[c.field], []deviceLimit{{"/dev/block/" + c.device, n}}))
		} else {
			list = append(list, property(ceilingProperties[c.file], n))
		}
	}
	for file, set := range p.limits.sets {
		list = append(list, property(setProperties[file], []byte(set)))
	}
	return list
}

func property(name string, value any) units.Property {
	return units.Property{Name: name, Value: dbus.MakeVariant(value)}
}
