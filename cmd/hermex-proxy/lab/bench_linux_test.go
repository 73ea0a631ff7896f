package lab

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A way does the measured thing once, and says how long that took.
type way func() time.Duration

// inTurn takes each way once a round, in shuffled order, so that the machine's load falls on all. It returns their medians in seconds.
func inTurn(b *testing.B, ways map[string]way) map[string]float64 {
	var names []string
	for name := range ways {
		names = append(names, name)
	}
	times, medians := map[string][]time.Duration{}, map[string]float64{}
	for b.Loop() {
		for _, i := range rand.Perm(len(names)) {
			times[names[i]] = append(times[names[i]], ways[names[i]]())
		}
	}
	for _, name := range names {
		medians[name] = testkit.Median(times[name]).Seconds()
	}
	b.ReportMetric(0, "ns/op")
	return medians
}

// srt makes a command under sandbox-runtime with one host allowed. It is nil unless that is on PATH.
func (s *site) srt(h *host) func(argv ...string) *exec.Cmd {
	program := testkit.Find("srt")
	if program == "" {
		return nil
	}
	s.write(".srt-settings.json", `{"network": {"allowedDomains": ["`+h.name+`"], "deniedDomains": []},
		"filesystem": {"denyRead": ["~", ".env"], "allowRead": [".", "~/ca.pem"], "allowWrite": ["."], "denyWrite": []}}`)
	environ := s.environ // with the PATH that has its tools
	return func(argv ...string) *exec.Cmd {
		cmd := s.command(program, append([]string{"--"}, argv...)...)
		cmd.Env = environ
		return cmd
	}
}

// codex does the same job with Codex's sandbox. It is nil unless Codex's own executable is on PATH, without npm's script in front.
func (s *site) codex(h *host) func(argv ...string) *exec.Cmd {
	program := testkit.Find("codex")
	if program == "" {
		return nil
	}
	s.write(".codex/config.toml", fmt.Sprintf(`default_permissions = "job"
		features.network_proxy = true
		permissions.job.filesystem = { ":minimal" = "read", %q = "read", ":workspace_roots" = { "." = "write", ".env" = "deny" } }
		permissions.job.network = { enabled = true, domains = { %q = "allow" } }`, filepath.Dir(filepath.Dir(program)), h.name))
	return func(argv ...string) *exec.Cmd { return s.command(program, append([]string{"sandbox"}, argv...)...) }
}

// reinstall copies the programs as an installer does. What the linker has just written lies in smaller pages, and starts slower.
func (s *site) reinstall() {
	for _, program := range []string{bin + "/hermex", bin + "/hermex-proxy"} {
		cmd := s.sh(`cp "$0" "$0.new"; mv "$0.new" "$0"`)
		cmd.Args, cmd.SysProcAttr = append(cmd.Args, program), nil
		s.must(cmd.Run())
	}
}

func BenchmarkStart(b *testing.B) {
	b.Run("root", func(b *testing.B) { benchStart(b, newRootSite(b)) })
	b.Run("user", func(b *testing.B) {
		if !asRoot {
			b.Skip("changing the user needs root")
		}
		benchStart(b, newSite(b))
	})
}

func benchStart(b *testing.B, s *site) {
	h, target, bwrap := newHost(b, "api"), testkit.Need(b, "true"), testkit.Need(b, "bwrap")
	s.reinstall()
	s.prepare("git init -q; echo KEY=canary >.env")
	srt, codex := s.srt(h), s.codex(h)
	s.environ = []string{"PATH=" + filepath.Dir(target), "HOME=" + s.home, "OPENAI_API_KEY=" + token} // private would show the toolchains of whoever runs this
	timed := func(command func() *exec.Cmd) way {
		return func() time.Duration {
			cmd, began := command(), time.Now()
			s.must(cmd.Run())
			return time.Since(began)
		}
	}
	ways := map[string]way{
		"bwrap": timed(func() *exec.Cmd {
			return s.command(bwrap, "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
				"--tmpfs", "/tmp", "--tmpfs", s.home, "--bind", s.project, s.project, "--clearenv", target)
		}),
		"private": timed(func() *exec.Cmd { return s.command("hermex", "run", "-p", "private", target) }),
		"network": timed(func() *exec.Cmd { return s.command("hermex", "run", "-p", "private", "--network", h.name, target) }),
	}
	ways["agent"] = timed(func() *exec.Cmd { return s.command("hermex", "run", "-p", "codex", target) })
	if srt != nil {
		ways["srt"] = timed(func() *exec.Cmd { return srt(target) })
	}
	if codex != nil {
		ways["codex-sandbox"] = timed(func() *exec.Cmd { return codex(target) })
	}
	medians := inTurn(b, ways)
	b.ReportMetric(medians["bwrap"]*1e3, "bwrap-ms")
	for name, median := range medians {
		if name != "bwrap" {
			b.ReportMetric(median/medians["bwrap"], name+"/bwrap")
		}
	}
}

// BenchmarkDownload goes by curl's own clock, which leaves out the start.
func BenchmarkDownload(b *testing.B) {
	const blocks = 512
	block := must(io.ReadAll(noise(1 << 20)))
	large := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(blocks*len(block)))
		for range blocks {
			_, _ = w.Write(block)
		}
	}
	for _, scheme := range []string{"http", "https"} {
		b.Run(scheme, func(b *testing.B) {
			s := newSite(b)
			h := newHost(b, "files").serve(80, large).serve(443, large)
			curl := []string{testkit.Need(b, "curl"), "-fsS", "--retry", "3", "--retry-connrefused", "--http1.1", "-o", os.DevNull, "-w", "%{time_total}s", scheme + "://" + h.name}
			timed := func(command func(...string) *exec.Cmd) way {
				return func() time.Duration {
					o := outcomeOf(command(curl...))
					if o.status != 0 {
						b.Fatalf("%+v", o)
					}
					return must(time.ParseDuration(o.stdout))
				}
			}
			ways := map[string]way{"direct": timed(s.direct), "network": timed(s.behind(h.name))}
			if srt := s.srt(h); srt != nil {
				ways["srt"] = timed(srt)
			}
			medians := inTurn(b, ways)
			b.ReportMetric(blocks/medians["direct"], "direct-MiB/s")
			for name, median := range medians {
				if name != "direct" {
					b.ReportMetric(medians["direct"]/median, name+"-speed/direct")
				}
			}
		})
	}
}

func (s *site) direct(argv ...string) *exec.Cmd { return s.command(argv[0], argv[1:]...) }

func (s *site) behind(entry string) func(argv ...string) *exec.Cmd {
	return func(argv ...string) *exec.Cmd {
		return s.command("hermex", append([]string{"run", "-p", "tls", "--network", entry, "--"}, argv...)...)
	}
}

func echo(conn *net.TCPConn) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{conn}, struct{ io.Reader }{conn}, make([]byte, 8<<10))
}

func init() {
	// rounds ADDRESS COUNT SIZE once|each close|hold: for each line of its input, it makes COUNT connections with one
	// round trip of SIZE bytes, and prints the median time. It looks up the name once, or for each.
	roles["rounds"] = func(args []string) error {
		address, count, message := args[0], must(strconv.Atoi(args[1])), make([]byte, must(strconv.Atoi(args[2])))
		if args[3] == "once" {
			address = must(net.ResolveTCPAddr("tcp", address)).String()
		}
		var held []net.Conn
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var times []time.Duration
			for range count {
				began := time.Now()
				conn := must(net.Dial("tcp", address))
				must(conn.Write(message))
				must(io.ReadFull(conn, message))
				if times = append(times, time.Since(began)); args[4] == "hold" {
					held = append(held, conn)
				} else {
					conn.Close()
				}
			}
			fmt.Println(testkit.Median(times))
		}
		for _, conn := range held {
			conn.Close()
		}
		return nil
	}
}

// startRounds starts a command in the role rounds.
func (s *site) startRounds(cmd *exec.Cmd) way {
	input, output := must(cmd.StdinPipe()), bufio.NewScanner(must(cmd.StdoutPipe()))
	cmd.Stderr = os.Stderr
	s.must(cmd.Start())
	s.t.Cleanup(func() { _, _ = input.Close(), cmd.Wait() })
	return func() time.Duration {
		if fmt.Fprintln(input); !output.Scan() {
			s.t.Fatal("the client has ended")
		}
		return must(time.ParseDuration(output.Text()))
	}
}

// BenchmarkConnection makes a new one for each round trip of 64 bytes. Past about 300 rounds,
// it would measure the kernel's search for a port that is not in TIME_WAIT.
func BenchmarkConnection(b *testing.B) {
	for _, kind := range []string{"name", "remembered-name", "address"} {
		b.Run(kind, func(b *testing.B) {
			s := newSite(b)
			h := newHost(b, "echo").serveTCP(7, echo)
			entry, lookup := h.at(7), "once"
			switch kind {
			case "name":
				lookup = "each"
			case "address":
				entry = h.ip.String() + ":7"
			}
			client := []string{bin + "/lab", "rounds", entry, "20", "64", lookup, "close"}
			medians := inTurn(b, map[string]way{"direct": s.startRounds(s.direct(client...)), "network": s.startRounds(s.behind(entry)(client...))})
			b.ReportMetric(medians["direct"]*1e6, "direct-µs")
			b.ReportMetric(medians["network"]/medians["direct"], "time/direct")
		})
	}
}

// BenchmarkOpenConnections holds 1,000, each of which has carried 32 KiB both ways.
func BenchmarkOpenConnections(b *testing.B) {
	s := newSite(b)
	h := newHost(b, "echo").serveTCP(7, echo)
	cmd := s.behind(h.at(7))(bin+"/lab", "rounds", h.at(7), "1000", "32768", "each", "hold")
	s.startRounds(cmd)()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(testkit.PeakMiB(b, cmd.Process.Pid), "hermex-MiB")
	b.ReportMetric(testkit.PeakMiB(b, testkit.ChildNamed(b, cmd.Process.Pid, "hermex-proxy")), "proxy-MiB")
}
