package lab

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// get prints welcome, or unknown for a name that does not resolve, or else fails. An early reset and a refusal look alike.
const get = `get() { curl -sg "$@" || case $? in 6) echo unknown;; *) echo fails;; esac; }; `

var portCount atomic.Int64

// newPort is for the loopback, which all tests share.
func newPort() int { return 20000 + int(portCount.Add(1)) }

func TestOnlyWhatIsListedIsReached(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		listed := newHost(t, "listed").serve(443, welcome).serve(80, welcome).serve(8080, welcome)
		other, byAddress := newHost(t, "unlisted").serve(443, welcome), newHost(t, "address").serve(8080, welcome).serve(80, welcome)
		open, closed := newPort(), newPort()
		hostAt(t, "", "127.0.0.1").serve(open, welcome).serve(closed, welcome)
		six := hostAt(t, "", fmt.Sprint("2001:db8::", open/10)).serve(open, welcome).serve(closed, welcome)
		at := func(h *host, port int) string { return net.JoinHostPort(h.ip.String(), fmt.Sprint(port)) }

		allowed := []string{"https://" + listed.name, "http://" + strings.ToUpper(listed.name) + ".", at(byAddress, 8080), fmt.Sprint("localhost:", open), at(six, open)}
		refused := []string{other.name, listed.at(8080), at(listed, 80), at(byAddress, 80), fmt.Sprint("localhost:", closed), at(six, closed)}
		script := get + "for u in '" + strings.Join(allowed, "' '") + "' 'https://" + strings.Join(refused, "' '") + `'; do get "$u"; done`
		s.expect("", script, strings.Repeat("welcome\n", 11))

		before := other.accepted.Load()
		o := s.run("--network "+listed.name+" --network "+strings.Join(allowed[2:], ","), script)
		want := outcome{stdout: strings.Repeat("welcome\n", 5) + "unknown\nfails\nfails\nfails\nfails\nfails\n", stderr: "hermex: warning: the network refused " + strings.Join(refused, ", ") + "\n" +
			`hermex: hint: if that is meant, add network = ["` + strings.Join(refused, `", "`) + `"] to the profile, or --network ` + strings.Join(refused, ",") +
			"; a bare name means ports 443 and 80\n"}
		if o != want || other.accepted.Load() != before {
			t.Errorf("got  %+v\nwant %+v", o, want)
		}
		// The line of the hint does what it says.
		s.expect("--network "+strings.Join(append(append(refused, listed.name), allowed[2:]...), ","), script, strings.Repeat("welcome\n", 11))
	})
}

func TestTheEnvironmentHasNoProxyAndTheUserStaysTheSame(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		s.environ = append(s.environ, "HTTPS_PROXY=http://127.0.0.1:9", "all_proxy=http://127.0.0.1:9", "NO_PROXY=x")
		o := s.hermex("run", "-p", "proxy", "--network", "none", "--set", "http_proxy=http://127.0.0.1:9", "env")
		if want := "LC_ALL=C\nNO_PROXY=x\n" + s.environ[0] + "\n"; o != (outcome{stdout: want}) {
			t.Errorf("got %+v", o)
		}
		const identity = "id -u; id -g; ls /proc/$$/fd; :"
		s.expect("--network none", identity, s.run("", identity).stdout)
	})
}

func TestAnAddressIsJudgedWhenItIsDialled(t *testing.T) {
	t.Parallel()
	s, port := newSite(t), newPort()
	for _, c := range []struct{ name, address, byWildcard, byName string }{
		{"public.judged.test", "203.0.113.250", "", ""},
		{"only-six.judged.test", "2001:db8::6", "", ""},
		{"private.judged.test", "10.9.2.1", "private", ""},
		{"own.judged.test", "198.51.100.1", "private", ""},
		{"own-six.judged.test", "2001:db8:1::1", "private", ""},
		{"loopback.judged.test", "127.0.0.9", "loopback", "loopback"},
		{"mapped.judged.test", "::ffff:127.0.0.10", "loopback", "loopback"},
		{"in-hosts.test", "10.9.1.1", "private", ""},
		{"alias.test", "127.0.0.1", "loopback", ""},
	} {
		h := hostAt(t, c.name, c.address).serve(port, welcome)
		for entry, refusal := range map[string]string{h.at(port): c.byName, fmt.Sprint("*.test:", port): c.byWildcard, fmt.Sprint("*:", port): c.byWildcard} {
			before, want := h.accepted.Load(), "hermex: warning: the network refused "+h.at(port)+", whose address is "+refusal+"\n"
			if refusal == "" {
				s.expect("--network "+entry, "curl -sS "+h.at(port), "welcome\n")
			} else if o := s.run("--network "+entry, "curl -s "+h.at(port)); o.stdout != "" || !strings.HasPrefix(o.stderr, want) || h.accepted.Load() != before {
				t.Errorf("%s under %s: %+v", c.name, entry, o)
			}
		}
	}
	// A short name goes by this machine's search list, and one under a wildcard never does.
	hostAt(t, "short.corp.test", "10.9.2.2").serve(port, welcome)
	hostAt(t, "x.searched.test.corp.test", "203.0.113.251").serve(port, welcome)
	s.expect(fmt.Sprint("--network short:", port), fmt.Sprint("curl -sS short:", port), "welcome\n")
	s.expect("", fmt.Sprint("curl -sS x.searched.test:", port), "welcome\n")
	o := s.run(fmt.Sprint("--network *.searched.test:", port), fmt.Sprintf("%s get x.searched.test:%[2]d; get searched.test:%[2]d", get, port))
	if o.stdout != "fails\nunknown\n" || !strings.Contains(o.stderr, fmt.Sprint("cannot reach x.searched.test:", port, ": no such host")) {
		t.Errorf("got %+v", o)
	}
}

func TestATLSClientCannotAskAFrontForAnotherHost(t *testing.T) {
	t.Parallel()
	s, requests := newSite(t), make(chan string, 9)
	front := newHost(t, "front").serve(443, func(w http.ResponseWriter, r *http.Request) { requests <- r.TLS.ServerName; welcome(w, r) })
	script := get + "get --connect-to ::" + front.name + ": https://tenant.test"
	s.expect("--network tenant.test,"+front.name, script, "welcome\n")
	if o := s.run("--network "+front.name, script); o.stdout != "fails\n" || !strings.Contains(o.stderr, "refused tenant.test\n") || len(requests) != 1 {
		t.Errorf("got %+v", o)
	}
}

func init() {
	roles["datagram"] = func(args []string) error {
		conn, err := net.Dial("udp", args[0])
		if err == nil {
			_, err = conn.Write([]byte(args[1]))
		}
		return err
	}
	// It connects to nothing.
	roles["vsock"] = func([]string) error { _, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM, 0); return err }
	roles["connect"] = func(args []string) error {
		for _, socket := range args {
			_, err := net.Dial("unix", socket)
			fmt.Println(err == nil)
		}
		return nil
	}
}

func TestNoQueryAndNoDatagramLeaves(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		h := newHost(t, "listed")
		datagrams, err := net.ListenPacket("udp", h.ip.String()+":443")
		s.must(err)
		defer datagrams.Close()
		script := func(word string) string {
			return fmt.Sprintf("getent hosts %[1]s.%[2]s.org %[1]s; getent hosts %[3]s >/dev/null; lab datagram %[3]s:443 %[1]s; lab datagram %[4]s:443 %[1]s", word, h.domain(), h.name, h.ip)
		}
		inside := "inside" + h.ip.String()[10:]
		if o := s.run("--network "+h.name+","+h.ip.String(), script(inside)); o.status != 0 || resolver.wasAsked(inside+".") || resolver.wasAsked(h.name) {
			t.Errorf("a query has left: %+v", o)
		}
		s.expect("", script("outside"), "")
		first := make([]byte, 99)
		if n, _, _ := datagrams.ReadFrom(first); string(first[:n]) != "outside" || !resolver.wasAsked("outside."+h.domain()) {
			t.Errorf("the first datagram is %q", first[:n])
		}
	})
}

func TestTheChildCannotMakeALink(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	link := fmt.Sprint("ip link add inner type veth peer name outer netns ", os.Getpid(), " 2>&1 && ip link delete inner")
	if o := outcomeOf(s.command(testkit.Need(t, "unshare"), "--net", "sh", "-c", link)); o.status != 0 {
		t.Skipf("this kernel makes no such link anyway: %s", o.stdout)
	}
	if o := s.run("--network none", link); !strings.Contains(o.stdout, "not permitted") {
		t.Errorf("got %+v", o)
	}
	if o := s.run("--network none", fmt.Sprint("nsenter --net=/proc/", os.Getpid(), "/ns/net true")); o.status == 0 {
		t.Errorf("the child has entered the lab's network")
	}
}

func TestTheChildHasNoVsock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if o := s.run("", "lab vsock"); o.status != 0 {
		t.Skipf("this kernel has none anyway: %s", o.stdout)
	}
	if o := s.run("--network none", "lab vsock"); o.stdout != syscall.EAFNOSUPPORT.Error()+"\n" {
		t.Errorf("got %+v", o)
	}
}

func TestTheSocketsOfResolversAndDaemonsAreHidden(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	run, err := os.MkdirTemp("", "run") //nolint:usetesting // a short path
	s.must(err)
	defer os.RemoveAll(run)
	s.environ = append(s.environ, "NIX_DAEMON_SOCKET_PATH=/run/nix")
	var sockets []string
	for _, name := range strings.Fields("nscd/socket systemd/resolve/io.systemd.Resolve dbus/system_bus_socket systemd/private user/7/bus docker.sock podman/podman.sock nix postgresql/s") {
		s.must(os.MkdirAll((run + "/" + name)[:strings.LastIndex(run+"/"+name, "/")], 0o755))
		listener, err := net.Listen("unix", run+"/"+name)
		s.must(err)
		defer listener.Close()
		sockets = append(sockets, "/run/"+name)
	}
	for flags, want := range map[string]string{
		"":                      "true true true true true true true true true",
		"--network none":        "false false false false false false false false true",
		"--network none -p nix": "false false false false false false false true true",
		"--network none --writable /run/docker.sock": "false false false false false true false false true",
	} {
		args := append([]string{"--mount", "sh", "-c", `mount -n --bind "$0" /run && exec hermex "$@"`, run}, runArgs(flags, "lab connect "+strings.Join(sockets, " "))...)
		if o := outcomeOf(s.command(testkit.Need(t, "unshare"), args...)); strings.Join(strings.Fields(o.stdout+o.stderr), " ") != want {
			t.Errorf("%s: %+v", flags, o)
		}
	}
}

// A server's workers often run as another user.
func TestAChildThatChangesItsUserStillResolves(t *testing.T) {
	t.Parallel()
	if !asRoot {
		testkit.Lacks(t, "root")
	}
	s, h := newRootSite(t), newHost(t, "listed").serve(80, welcome)
	s.expect("--network "+h.name, "setpriv --reuid 65534 sh -c 'grep -c . /etc/resolv.conf /etc/hosts /etc/nsswitch.conf >/dev/null && curl -sS "+h.name+"'", "welcome\n")
}

func TestTheMachinesOwnNamesMeanTheChildsLoopback(t *testing.T) {
	t.Parallel()
	newSite(t).expect("--network none", `for name in app.localhost alias.test $(uname -n); do getent ahostsv4 $name | sed -n '1s/ .*//p'; done`, strings.Repeat("127.0.0.1\n", 3))
}

func TestAHostThatIsAddedCountsInARunningLaunch(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second, third := newHost(t, "first").serve(80, welcome), newHost(t, "second").serve(80, welcome).serve(81, welcome), newHost(t, "third").serve(80, welcome)
	save := func(name string, entries ...string) {
		s.must(os.Rename(s.write("next", `profiles.mine.network = ["`+strings.Join(entries, `", "`)+"\"]\n"), s.home+"/"+name))
	}
	save("included.toml", first.name)
	sh := s.shell("-p mine --network " + third.name + " -m " + s.write("manifest.toml", `include = ["included.toml"]`))
	check := func(want string, entries ...string) {
		t.Helper()
		if got := sh.do(get + "for u in " + strings.Join(entries, " ") + "; do get $u; done | xargs"); got != want {
			t.Errorf("%q: got %q, want %q", entries, got, want)
		}
	}
	check("welcome unknown welcome", first.name, second.name, third.name)
	save("included.toml", second.name)
	check("welcome fails unknown welcome", second.name, second.at(81), first.name, third.name)
	save("included.toml", second.name, second.at(81), first.ip.String())
	testkit.Eventually(t, "a port and an address", func() bool { return sh.do("curl "+second.at(81)+" "+first.ip.String()) == "welcome\nwelcome" })
	save("included.toml", "https://"+first.name)
	check("unknown welcome", first.name, second.name)
	if said := sh.end(); !strings.Contains(said, "the network stays as it is") || !strings.Contains(said, "is a URL, not a host") || strings.Contains(said, second.at(81)) {
		t.Errorf("hermex said %q", said)
	}
}

func TestAProjectsNewHostCountsOnceItIsTrusted(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "new").serve(80, welcome)
	trust := func() {
		if o := s.hermex("trust"); o.status != 0 {
			t.Fatalf("%+v", o)
		}
	}
	s.write("project/hermex.toml", "profiles.mine.network = []")
	trust()
	sh := s.shell("-p mine")
	s.write("project/hermex.toml", `profiles.mine.network = ["`+h.name+`"]`)
	if got := sh.do(get + "get " + h.name); got != "unknown" {
		t.Errorf("before the trust: %q", got)
	}
	trust()
	if got := sh.do("get " + h.name); got != "welcome" {
		t.Errorf("after the trust: %q", got)
	}
}

func TestAManifestThatANestedChildCouldReplaceAddsNoHost(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "new").serve(80, welcome)
	for file, want := range map[string]string{"elsewhere.toml": "welcome", "project/own.toml": "unknown"} {
		sh := s.shell("--nested -p private -p mine -m " + s.write(file, "profiles.mine.network = []"))
		s.write(file, `profiles.mine.network = ["`+h.name+`"]`)
		if got, said := sh.do(get+"get "+h.name), sh.end(); got != want || strings.Contains(said, "a nested child could have made the change") != (want == "unknown") {
			t.Errorf("%s: got %q, and hermex said %q", file, got, said)
		}
	}
}

func TestASecretInARefusedNameIsNotShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, "FROM=Canary7Jd2Xq9LmZ")
	if o := s.run("--network none --secret KEY=env:FROM", "getent hosts $KEY.far.test"); strings.Contains(strings.ToLower(o.stderr), "canary") || !strings.Contains(o.stderr, "[redacted:KEY].far.test") {
		t.Errorf("got %+v", o)
	}
}

func TestWhenTheProxyDiesNothingOpens(t *testing.T) {
	t.Parallel()
	started := make(chan struct{})
	s, h := newSite(t), newHost(t, "listed").serve(80, welcome).serveTCP(81, func(conn *net.TCPConn) {
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nthe first half")
		close(started)
		<-t.Context().Done()
	})
	sh := s.shell("--network " + h.name + "," + h.at(81))
	if got := sh.do(get + "get " + h.name + "; get -o /dev/null " + h.at(81) + " >result &"); got != "welcome" {
		t.Fatalf("got %q", got)
	}
	<-started
	s.must(syscall.Kill(testkit.ChildNamed(t, sh.Process.Pid, "hermex-proxy"), syscall.SIGKILL))
	if got := sh.do("wait; cat result; get " + h.name + "; get " + h.ip.String()); got != "fails\nunknown\nfails" {
		t.Errorf("got %q", got)
	}
	if said := sh.end(); !strings.Contains(said, "hermex-proxy has ended") {
		t.Errorf("hermex said %q", said)
	}
}

func TestLearnFindsTheHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second, spare := newHost(t, "first").serve(443, welcome), newHost(t, "second").serve(81, welcome), newHost(t, "spare").serve(80, welcome)
	script := fmt.Sprintf("curl -s %s; curl -s https://%s && curl -s %s", spare.name, first.name, second.at(81))
	for flags, want := range map[string]string{"--max-runs=99": "", "--same-output": spare.name + `", "`} {
		o := s.hermex("learn", flags, "--network", "none", "--", "sh", "-c", script)
		if want = `network = ["` + want + first.name + `", "` + second.at(81) + "\"]\nuse = [\"tls\"]\n"; o.stdout != want || o.status != 0 {
			t.Errorf("got %+v, want %s", o, want)
		}
		if before, _, _ := strings.Cut(o.stderr, "run 1"); !strings.Contains(before, "this opens the network") {
			t.Errorf("learn began with %q", before)
		}
	}
	address := spare.ip.String() + ":80"
	if o := s.hermex("learn", "--network", "none", "--", "curl", "-s", address); o.status != 1 || strings.Count(o.stderr, "--network "+address) != 1 || strings.Contains(o.stderr, "opening") {
		t.Errorf("an address: %+v", o)
	}
}

func TestDoctorTriesTheWaysOut(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		rows := func(args ...string) (string, int) {
			o := s.hermex(append([]string{"doctor", "--path", testkit.Path}, args...)...)
			return strings.Join(strings.Fields(o.stdout+o.stderr), " "), o.status
		}
		if got, status := rows("-p", "agent"); !strings.Contains(got, "network this machine's") || status != 0 {
			t.Errorf("without network: %d %s", status, got)
		}
		const closed = "closed a port that is not listed closed a datagram or a query closed a name that is not listed closed a daemon's socket"
		if got, status := rows("--network", "listed.test"); !strings.Contains(got, closed) || status != 0 {
			t.Errorf("with network: %d %s", status, got)
		}
		if got, status := rows("--network", "*", "--writable", os.TempDir()+"/hermex-doctor-*/d"); !strings.Contains(got, "open a name that") || !strings.Contains(got, "open a daemon's") || strings.Contains(got, "because of PATH") || status != 1 {
			t.Errorf("with ways open: %d %s", status, got)
		}
	})
}

func TestAScriptWrapperKeepsItsNetwork(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "listed").serve(80, welcome)
	for flag, want := range map[string]string{h.name: "welcome\n", "none": ""} {
		s.hermex("wrap", "-o", "fetch", "--network", flag, "--", "curl", "-s")
		if o := outcomeOf(s.command(s.project+"/fetch", h.name)); o.stdout != want || want == "" && !strings.Contains(o.stderr, "refused "+h.name) {
			t.Errorf("%s: %+v", flag, o)
		}
	}
}

func TestAResolvConfThatIsReplacedStaysTheChilds(t *testing.T) {
	t.Parallel()
	s := newRootSite(t)
	s.write("etc/resolv.conf", "nameserver 127.0.0.53\n")
	const script = `cp -a /etc/ld.so.cache /etc/alternatives "$0"; mount -n --bind "$0" /etc
		hermex run --network none --sh 'touch started; until test -e saved && grep hermex /etc/resolv.conf; do sleep 0.01; done' --timeout 30s &
		until test -e started; do sleep 0.01; done
		echo nameserver 127.0.0.54 >/etc/next; mv /etc/next /etc/resolv.conf; touch saved; wait $!`
	if o := outcomeOf(s.command(testkit.Need(t, "unshare"), "--mount", "sh", "-c", script, s.home+"/etc")); o.stdout != "# hermex supplies this file.\n" {
		t.Errorf("got %+v", o)
	}
}
