package lab

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

const insideVariable = "HERMEX_LAB"

var (
	bin    = os.Getenv(insideVariable) // it holds the three programs
	noLab  error                       // why the tests have to skip
	asRoot = os.Getenv("HERMEX_LAB_UID") == "0"

	// roles are the other things that this binary can be, by its first argument.
	roles = map[string]func(args []string) error{}
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	if bin == "" {
		os.Exit(enter(m))
	}
	if err := furnish(); err != nil {
		noLab = fmt.Errorf("a network namespace that can be set up: %w", err)
	}
	os.Exit(m.Run())
}

// inside runs this binary again, as testkit.Run would run the tests.
type inside struct{ m *testing.M }

func enter(m *testing.M) int {
	var err error
	if bin, err = testkit.Build(false, "..", "../../hermex", "../../hermex-mcp"); err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(bin)
	return testkit.Run(inside{m})
}

func (in inside) Run() int {
	w, _ := wrapper.Open(wrapper.Options{Keys: keys{"network": []string{}}, Proxy: bin + "/hermex-proxy"})
	if _, err := w.Explain(wrapper.Request{}); err != nil {
		noLab = fmt.Errorf("Landlock or namespaces: %w", err)
		return in.m.Run()
	}
	// Another user may start this copy in one of its roles.
	self, err := os.ReadFile("/proc/self/exe")
	if err = cmp.Or(err, os.WriteFile(bin+"/lab", self, 0o755)); err != nil {
		fmt.Println(err)
		return 1
	}
	cmd := exec.Command(bin+"/lab", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), insideVariable+"="+bin, fmt.Sprint("HERMEX_LAB_UID=", os.Getuid())), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		noLab = fmt.Errorf("a network namespace: %w", err)
		return in.m.Run()
	}
	return testkit.Status(cmd.Wait())
}

// The lab's /etc/hosts has these. Every other name comes from its resolver.
const etcHosts = "127.0.0.1 localhost\n::1 localhost\n10.9.1.1 in-hosts.test\n127.0.0.1 alias.test\n"

// furnish leads two documentation ranges and a private one to the loopback device, without making them its own addresses.
func furnish() error {
	const script = `set -e
		ip link set lo up
		ip address add 198.51.100.1/32 dev lo
		ip address add 2001:db8:1::1/128 dev lo nodad
		for range in 203.0.113.0/24 10.9.0.0/16 2001:db8::/64; do ip route add local $range dev lo; done
		echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
		supply() { printf %b "$2" >"$0/$1" && chmod 644 "$0/$1" && mount --bind "$0/$1" "/etc/$1"; }
		supply hosts "$1"
		supply resolv.conf 'nameserver 127.0.0.53\nsearch corp.test\n'
		supply nsswitch.conf 'passwd: files\ngroup: files\nhosts: files myhostname dns\n'
		if [ -d /run/nscd ]; then mount -t tmpfs none /run/nscd; fi`
	cmd := exec.Command("sh", "-c", script, bin, etcHosts)
	cmd.Env = []string{"PATH=" + testkit.Path}
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.New(string(out))
	}
	return resolver.start()
}
