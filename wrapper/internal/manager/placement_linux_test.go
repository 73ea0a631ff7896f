package manager

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

const (
	service = "/system.slice/app.service"
	user    = "/user.slice/user-1000.slice"
	session = user + "/session-2.scope"
	ownUnit = user + "/user@1000.service"
)

type files = map[string]string

// madeUpSystem has this process in the cgroup own, a manager for the system and one for user 1000, and these files.
func madeUpSystem(own string, more files) fstest.MapFS {
	system := fstest.MapFS{"proc/self/cgroup": {Data: []byte("1:name=other:/elsewhere\n0::" + own + "\n")}}
	for _, group := range []files{{
		own + "/cgroup.procs":                fmt.Sprintln(os.Getpid()),
		"/cgroup.controllers":                "cpuset cpu io memory hugetlb pids\n",
		"/cpuset.cpus.effective":             "0-11\n",
		"/cpuset.mems.effective":             "0-1\n",
		"/init.scope/cgroup.procs":           "1\n",
		ownUnit + "/cgroup.controllers":      "cpu memory pids\n",
		ownUnit + "/init.scope/cgroup.procs": "900\n",
	}, more} {
		for name, text := range group {
			system[path.Join(cgroups, name)] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return system
}

func describe(p *placement) string {
	var words []string
	for _, property := range p.properties() {
		words = append(words, fmt.Sprintf("%s=%v", property.Name, property.Value.Value()))
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestScopeKeepsTheCallersLimits(t *testing.T) {
	for _, c := range []struct {
		name, own string
		uid       int
		asked     profile.Limit
		files     files
		want      string
	}{
		{"no limit in any spelling", service, 0, profile.Limit{}, files{
			service + "/memory.max": "max\n", service + "/cpu.max": "max 100000\n", service + "/io.max": "", service + "/misc.max": "sev max\n",
			service + "/hugetlb.2MB.max": "9223372036854771712\n", service + "/cpuset.cpus.effective": "0-11\n", service + "/cpu.max.burst": "0\n",
		}, "Slice=system.slice"},
		{"nothing asked for", service, 0, profile.Limit{}, files{
			service + "/memory.max": "4096\n", service + "/memory.high": "2048\n", service + "/memory.swap.max": "0\n",
			service + "/memory.zswap.max": "1\n", service + "/pids.max": "4915\n", service + "/cpu.max": "5000 20000\n",
		}, "CPUQuotaPerSecUSec=250000 MemoryHigh=2048 MemoryMax=4096 MemorySwapMax=0 MemoryZSwapMax=1 Slice=system.slice TasksMax=4915"},
		{"the tighter value wins", service, 0, profile.Limit{Memory: 8192, Tasks: 7, CPU: 90}, files{
			service + "/memory.max": "4096\n", service + "/memory.swap.max": "4096\n", service + "/pids.max": "4915\n",
		}, "CPUQuotaPerSecUSec=900000 MemoryMax=4096 MemorySwapMax=0 Slice=system.slice TasksMax=7"},
		{"sets and devices", service, 0, profile.Limit{}, files{
			service + "/cpuset.cpus.effective": "0-1,9\n", service + "/cpuset.mems.effective": "1\n",
			service + "/io.max": "8:0 rbps=1 wbps=max riops=max wiops=2\n8:16 rbps=max wbps=3 riops=4 wiops=max\n",
		}, "AllowedCPUs=[3 2] AllowedMemoryNodes=[2] IOReadBandwidthMax=[{/dev/block/8:0 1}] IOReadIOPSMax=[{/dev/block/8:16 4}] " +
			"IOWriteBandwidthMax=[{/dev/block/8:16 3}] IOWriteIOPSMax=[{/dev/block/8:0 2}] Slice=system.slice"},
		{"the slice is shared, not copied", "/a.slice/a-b.slice/app.service", 0, profile.Limit{}, files{
			"/a.slice/memory.max": "4096\n", "/a.slice/a-b.slice/hugetlb.2MB.max": "0\n", "/a.slice/a-b.slice/app.service/memory.max": "8192\n",
		}, "Slice=a-b.slice"},
		{"a unit's own groups", service + "/inner.slice/leaf", 0, profile.Limit{}, files{
			service + "/pids.max": "5\n", service + "/inner.slice/pids.max": "9\n", service + "/inner.slice/leaf/memory.max": "4096\n",
		}, "MemoryMax=4096 Slice=system.slice TasksMax=5"},
		{"an escaped slice", "/_cpu.slice/app.service", 0, profile.Limit{}, nil, "Slice=cpu.slice"},
		{"no slice", "/", 0, profile.Limit{}, nil, "Slice=system.slice"},
		{"a container", "/box.slice/box/a.slice/app.service", 0, profile.Limit{}, files{
			"/box.slice/box/init.scope/cgroup.procs": "", "/box.slice/box/memory.max": "4096\n",
		}, "Slice=a.slice"},
		{"root in a user's manager", ownUnit + "/app.slice/term.scope", 0, profile.Limit{}, files{
			ownUnit + "/app.slice/memory.high": "4096\n",
		}, "MemoryHigh=4096 Slice=user-1000.slice"},
		{"a login session", session, 1000, profile.Limit{}, files{
			user + "/pids.max": "10000\n", user + "/cpuset.cpus.effective": "0\n", user + "/io.max": "8:0 rbps=1\n", session + "/pids.max": "max\n",
		}, "Slice=app.slice"},
		{"a user's own service", ownUnit + "/background.slice/app.service", 1000, profile.Limit{}, files{
			ownUnit + "/background.slice/app.service/pids.max": "4915\n",
		}, "Slice=background.slice TasksMax=4915"},
		{"a user in a system service", service, 1000, profile.Limit{}, files{
			"/system.slice/memory.max": "4096\n", service + "/pids.max": "4915\n", user + "/pids.max": "10000\n",
		}, "MemoryMax=4096 Slice=app.slice TasksMax=4915"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p, err := place(madeUpSystem(c.own, c.files), c.uid, c.asked)
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(p); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestScopeIsRefused(t *testing.T) {
	for _, c := range []struct {
		uid   int
		files files
		want  string
	}{
		{0, files{service + "/hugetlb.2MB.max": "0\n"}, "escape the limit hugetlb.2MB.max"},
		{0, files{service + "/memory.swap.high": "4096\n"}, "escape the limit memory.swap.high"},
		{0, files{service + "/cpu.uclamp.max": "80.00\n"}, "escape the limit cpu.uclamp.max"},
		{0, files{service + "/misc.max": "sev max\nsev_es 1\n"}, "escape the limit misc.max"},
		{1000, files{service + "/io.max": "8:0 rbps=1\n"}, "escape the limit io.max of the caller's cgroup: the manager has no io controller"},
		{1000, files{"/system.slice/cpuset.cpus.effective": "0\n"}, "Delegate=cpuset"},
		{1000, files{service + "/cpuset.cpus.effective": "0\n", user + "/cpuset.cpus.effective": "9\n"}, "allows nothing of that set"},
		{0, files{service + "/cgroup.procs": "0\n"}, "not in view"},
		{1000, files{ownUnit + "/cgroup.controllers": "memory pids\n"}, "the scope has no cpu controller"},
	} {
		if _, err := place(madeUpSystem(service, nil), c.uid, profile.Limit{CPU: 90}); err != nil {
			t.Fatalf("without the limit: %v", err)
		}
		if _, err := place(madeUpSystem(service, c.files), c.uid, profile.Limit{CPU: 90}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.files, err, c.want)
		}
	}
}

// forbidding is a system in which one file cannot be opened.
type forbidding struct {
	fs.FS
	file string
}

func (f forbidding) Open(name string) (fs.File, error) {
	if name == f.file {
		return nil, fs.ErrPermission
	}
	return f.FS.Open(name)
}

func TestScopeIsRefusedWhereLimitsCannotBeSeen(t *testing.T) {
	for file, want := range map[string]string{
		"proc/self/cgroup":                  "not in view",
		cgroups + "/init.scope":             "not in view", // as in a cgroup namespace
		cgroups + service + "/cgroup.procs": "not in view", // as with cgroup v1
		cgroups + service + "/pids.max":     "cannot read the limits",
		cgroups + "/cgroup.controllers":     "cannot read the limits",
		"nothing":                           "<nil>",
	} {
		_, err := place(forbidding{madeUpSystem(service, files{service + "/pids.max": "9\n"}), file}, 0, profile.Limit{})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("without %s: got %v, want %q", file, err, want)
		}
	}
}

func TestLimitsAreConfirmed(t *testing.T) {
	const scope = "/system.slice/new.scope"
	p, err := place(madeUpSystem(service, files{service + "/cpuset.cpus.effective": "1\n"}), 0, profile.Limit{Memory: 5000})
	if err != nil {
		t.Fatal(err)
	}
	const cpus, memory, swap = scope + "/cpuset.cpus.effective", scope + "/memory.max", scope + "/memory.swap.max"
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{cpus: "1\n", memory: "4096\n", swap: "0\n"}, "<nil>"},
		{files{cpus: "1\n", memory: "4096\n"}, "<nil>"},
		{files{cpus: "1\n", memory: "4096\n", swap: "max\n"}, "did not set memory.swap.max"},
		{files{cpus: "1\n", memory: "8192\n"}, "did not set memory.max"},
		{files{cpus: "1\n"}, "no memory controller"},
		{files{memory: "4096\n"}, "no cpuset controller"},
	} {
		if err := p.confirm(madeUpSystem(service, c.files), "new.scope"); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%q: got %v, want %q", c.files, err, c.want)
		}
	}
}
