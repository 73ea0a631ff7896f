package lab

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func noise(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func digest(r io.Reader) string {
	sum := sha256.New()
	if _, err := io.Copy(sum, r); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func init() {
	// talk ADDRESS STEP... holds one connection.
	roles["talk"] = func(args []string) error {
		conn, err := net.Dial("tcp", args[0])
		for _, step := range args[1:] {
			switch size, notSize := strconv.ParseInt(step, 10, 64); {
			case err != nil:
			case notSize == nil:
				_, err = io.Copy(conn, noise(size))
			case step == "shut":
				err = conn.(*net.TCPConn).CloseWrite()
			case step == "print":
				_, err = io.Copy(os.Stdout, conn)
			case step == "digest":
				fmt.Print(digest(conn))
			case step == "idle":
				time.Sleep(35 * time.Second)
			default:
				_, err = io.WriteString(conn, step)
			}
		}
		if op := new(net.OpError); errors.As(err, &op) {
			return errors.New(op.Error()[strings.LastIndex(op.Error(), ": ")+2:])
		}
		return err
	}
	// crowd ADDRESS N holds as many connections as it gets a byte on, and then sees that a new one works again.
	roles["crowd"] = func(args []string) error {
		var held []net.Conn
		add := func() bool {
			conn, err := net.Dial("tcp", args[0])
			if err == nil {
				_, err = conn.Read(make([]byte, 1))
			}
			if err == nil {
				held = append(held, conn)
			}
			return err == nil
		}
		for n, _ := strconv.Atoi(args[1]); len(held) < n; {
			if !add() {
				break
			}
		}
		fmt.Println(len(held))
		held[0].Close()
		for !add() {
			time.Sleep(time.Millisecond)
		}
		return nil
	}
	roles["names"] = func(args []string) error {
		for n := 0; ; n++ {
			if _, err := net.LookupIP(fmt.Sprint("n", n, ".", args[0])); err != nil {
				fmt.Println(n)
				return nil
			}
		}
	}
	roles["serve"] = func(args []string) error { return http.ListenAndServe(args[0], http.HandlerFunc(welcome)) }
}

func TestEachDirectionEndsOnItsOwn(t *testing.T) {
	t.Parallel()
	const size = 8<<20 + 1
	s, want, heard := newSite(t), digest(noise(size)), make(chan string, 1)
	h := newHost(t, "server").serveTCP(1, func(conn *net.TCPConn) { fmt.Fprint(conn, digest(conn)) }).serveTCP(2, func(conn *net.TCPConn) {
		_, _ = io.Copy(conn, noise(size))
		_ = conn.CloseWrite()
		heard <- digest(conn)
	}).serveTCP(3, func(conn *net.TCPConn) {
		_, _ = conn.Read(make([]byte, 9))
		_ = conn.SetLinger(0)
	})
	flags := fmt.Sprintf("--network %s,%s,%s", h.at(1), h.at(2), h.at(3))
	s.expect(flags, fmt.Sprint("lab talk ", h.at(1), " ", size, " shut print"), want)
	if s.expect(flags, fmt.Sprint("lab talk ", h.at(2), " digest ", size), want); <-heard != want {
		t.Errorf("the server has not got all that came after its own end")
	}
	s.expect(flags, "! lab talk "+h.at(3)+" hello print", "connection reset by peer\n")
	// It only starts as TLS does.
	s.expect(flags, "lab talk "+h.at(1)+` "$(printf '\026x')" shut print`, digest(strings.NewReader("\x16x")))
}

func TestWhatAChildSendsLastArrives(t *testing.T) {
	t.Parallel()
	s, heard := newSite(t), make(chan string, 1)
	h := newHost(t, "slow").serveTCP(1, func(conn *net.TCPConn) {
		var all bytes.Buffer
		for n := int64(1); n > 0; time.Sleep(time.Millisecond) {
			n, _ = io.CopyN(&all, conn, 64<<10)
		}
		heard <- digest(&all)
	}).serveTCP(2, func(*net.TCPConn) { <-t.Context().Done() })
	for _, size := range []int64{1, 1, 1, 20 << 20} {
		if s.expect("--network "+h.at(1), fmt.Sprint("exec lab talk ", h.at(1), " ", size), ""); <-heard != digest(noise(size)) {
			t.Errorf("%d bytes have not arrived", size)
		}
	}
	if !testkit.InCI() {
		t.Skip("the rest waits for 30 seconds, so it runs only if CI is set")
	}
	if o := s.run("--timeout 1s --network "+h.at(2), "lab talk "+h.at(2)+" 999999999"); !strings.Contains(o.stderr, "the last that the child sent may be lost") {
		t.Errorf("got %+v", o)
	}
}

// The pause is longer than each time limit that the proxy has.
func TestAnIdleConnectionStays(t *testing.T) {
	if !testkit.Thorough() {
		t.Skip("it waits for 35 seconds, and runs where CI is set")
	}
	s, h := newSite(t), newHost(t, "patient").serveTCP(1, func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) })
	cmd := s.command("hermex", runArgs("--network "+h.at(1), "lab talk "+h.at(1)+" a idle b shut print >one & lab talk "+h.at(1)+" idle ab shut print; wait; cat one")...)
	done := make(chan outcome, 1)
	go func() { done <- outcomeOf(cmd) }()
	t.Parallel()
	if o := <-done; o != (outcome{stdout: "abab"}) {
		t.Errorf("got %+v", o)
	}
}

// Both hosts leave more than the kernel's buffers hold for a while, and one of them for good.
func TestWhatTheChildHasSentArrivesAfterItsEnd(t *testing.T) {
	if !testkit.Thorough() {
		t.Skip("it waits for 30 seconds, and runs where CI is set")
	}
	const size = 5 << 20
	s, ended, got := newSite(t), make(chan struct{}), make(chan string, 1)
	sink := func(wait func()) func(*net.TCPConn) {
		return func(conn *net.TCPConn) {
			wait()
			n, err := io.Copy(io.Discard, conn)
			got <- fmt.Sprint(n == size, errors.Is(err, syscall.ECONNRESET))
		}
	}
	h := newHost(t, "slow").serveTCP(1, sink(func() { time.Sleep(8 * time.Second) })).serveTCP(2, sink(func() { <-ended }))
	send := func(port int) <-chan outcome {
		cmd, done := s.command("hermex", "run", "--network", h.at(port), "bash", "-c", fmt.Sprintf("head -c %d /dev/zero >/dev/tcp/%s/%d", size, h.name, port)), make(chan outcome, 1)
		go func() { done <- outcomeOf(cmd) }()
		return done
	}
	slow, stalled := send(1), send(2)
	t.Parallel()
	if o, arrived := <-slow, <-got; o.status != 0 || o.stdout != "" || !strings.Contains(o.stderr, "waits for a slow host") || strings.Contains(o.stderr, "may be lost") || arrived != "true false" {
		t.Errorf("a slow host: %+v; whole, reset: %s", o, arrived)
	}
	o := <-stalled
	if close(ended); !strings.Contains(o.stderr, h.at(2)+" took nothing more") {
		t.Errorf("a stalled host: %+v", o)
	}
	if arrived := <-got; arrived != "false true" {
		t.Errorf("a stalled host: whole, reset: %s", arrived)
	}
}

// Without hermex, the host's first word to a closed socket would reset the connection.
func TestAHostThatTalksBackGetsAllOrTheUserIsTold(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	s, got := newSite(t), make(chan int64, 1)
	awaitFile := func(name string) {
		for _, err := os.Stat(s.project + name); err != nil && t.Context().Err() == nil; _, err = os.Stat(s.project + name) {
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Second)
	}
	h := newHost(t, "chatty").serveTCP(1, func(conn *net.TCPConn) {
		awaitFile("/sent")
		var total int64
		for n := int64(1); n > 0; time.Sleep(20 * time.Millisecond) {
			fmt.Fprintln(conn, "progress")
			n, _ = io.CopyN(io.Discard, conn, 32<<10)
			total += n
		}
		got <- total
	}).serveTCP(2, func(conn *net.TCPConn) {
		awaitFile("/written") // what the child's own kernel has not begun to send, hermex cannot know of
		fmt.Fprint(conn, "ab")
		<-t.Context().Done()
	})
	send := func(script string, port int) outcome {
		return outcomeOf(s.command("hermex", "run", "--network", h.at(port), "bash", "-c", fmt.Sprintf("exec 3<>/dev/tcp/%s/%d; head -c %d /dev/zero >&3; %s", h.name, port, size, script)))
	}
	if o, arrived := send(": >sent", 1), <-got; o.status != 0 || strings.Contains(o.stderr, "lost") || arrived != size {
		t.Errorf("%d bytes have arrived: %+v", arrived, o)
	}
	// To close with an answer unread is to reset.
	if o := send(": >written; read -N1 -u3", 2); !strings.Contains(o.stderr, "broken off a connection to "+h.at(2)) {
		t.Errorf("%+v", o)
	}
}

func TestPastABoundTheChildGetsAnErrorAndHermexStaysUp(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "busy").serve(80, welcome).serveTCP(1, func(conn *net.TCPConn) {
		fmt.Fprint(conn, ".")
		_, _ = io.Copy(io.Discard, conn)
	})
	script := fmt.Sprintf("curl -sS %[1]s; lab crowd %[1]s:1 999; lab names %[2]s; curl -sS %[1]s", h.name, h.domain())
	args := append([]string{"--nofile=801", bin + "/hermex"}, runArgs("--network *."+h.domain()+","+h.at(1), script)...)
	o := outcomeOf(s.command(testkit.Need(t, "prlimit"), args...))
	if lines := strings.Fields(o.stdout); len(lines) != 4 || lines[1] != "100" && lines[1] != "99" || lines[2] != "78" || lines[3] != "welcome" ||
		!strings.Contains(o.stderr, "has 100 connections open") || !strings.Contains(o.stderr, "has looked up 79 names") {
		t.Errorf("got %+v", o)
	}
	o = s.run("--network none", "getent hosts $(seq -f n%g.test 150)")
	if !strings.Contains(o.stderr, "n10.test and 90 more\n") || !strings.Contains(o.stderr, "more to report") {
		t.Errorf("got %+v", o)
	}
}

func fetch(address string) string {
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(must(http.NewRequest(http.MethodGet, "http://"+address, nil)))
	if err != nil {
		return "fails"
	}
	defer res.Body.Close()
	return strings.TrimSpace(string(must(io.ReadAll(res.Body))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPublish(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		four, six, unpublished, taken := newPort(), newPort(), newPort(), newPort()
		hostAt(t, "", "::1").serve(taken, welcome)
		answers := func(port int) bool {
			return fetch(fmt.Sprint("127.0.0.1:", port)) == "welcome" && fetch(fmt.Sprint("[::1]:", port)) == "welcome"
		}
		servers := fmt.Sprintf("lab serve :%d & lab serve :%d & lab serve 127.0.0.1:%d & lab serve [::1]:%d &", unpublished, taken, four, six)

		sh := s.shell(fmt.Sprintf("--kill-after 1ms --network none --publish %d,%d", four, six))
		sh.do(servers)
		testkit.Eventually(t, "the listed ports", func() bool {
			return answers(four) && answers(six) && sh.do(fmt.Sprint("curl 127.0.0.1:", unpublished)) == "welcome"
		})
		if fetch(fmt.Sprint("127.0.0.1:", unpublished)) != "fails" || fetch(fmt.Sprint("198.51.100.1:", four)) != "fails" {
			t.Errorf("more is open than was published")
		}
		if sh.end(); answers(four) {
			t.Errorf("the port has outlived the launch")
		}

		sh = s.shell("--kill-after 1ms --network none --publish all")
		sh.do(fmt.Sprintf("lab serve :%d & until curl 127.0.0.1:%[1]d; do :; done", taken))
		sh.do(servers)
		testkit.Eventually(t, "all ports", func() bool { return answers(four) && answers(six) && answers(unpublished) })
		sh.do("kill $!")
		testkit.Eventually(t, "the port's release", func() bool {
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", six))
			return err == nil && listener.Close() == nil
		})
		warning := fmt.Sprint("cannot publish port ", taken, " on this machine's loopback: address already in use")
		if said := sh.end(); strings.Count(said, warning) != 1 {
			t.Errorf("hermex said %q", said)
		}
		if o := s.run(fmt.Sprint("--network none --publish ", taken), "echo ran"); o.stdout != "" || o.status != 125 || !strings.Contains(o.stderr, warning) {
			t.Errorf("got %+v", o)
		}
	})
}

func TestTheChildsOwnServerKeepsItsPort(t *testing.T) {
	t.Parallel()
	s, h := newSite(t), newHost(t, "far").serve(8000, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "far") })
	script := "lab serve %s:8000 & until curl -s 127.0.0.1:8000; do :; done; curl -s " + h.at(8000) + "; kill $!"
	s.expect("--network "+h.at(8000), fmt.Sprintf(script, "127.0.0.1"), "welcome\nfar\n")
	if o := s.run("--network "+h.at(8000), fmt.Sprintf(script, "")); !strings.Contains(o.stderr, "the child has taken port 8000") {
		t.Errorf("got %+v", o)
	}
}

func TestTheCallersProxyIsFollowed(t *testing.T) {
	t.Parallel()
	// Only the proxy knows the name behind.test.
	far, direct := newHost(t, "far").serve(443, welcome), newHost(t, "direct").serve(80, welcome).serveTCP(22, func(conn *net.TCPConn) { fmt.Fprintln(conn, "banner") })
	var asked atomic.Value
	proxy := newHost(t, "proxy").serve(3128, func(w http.ResponseWriter, r *http.Request) {
		if asked.Store(r.Method + " " + r.RequestURI); r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if r.Method != http.MethodConnect {
			fmt.Fprintln(w, "by the proxy")
		} else if client, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer client.Close()
			server := must(net.Dial("tcp", far.ip.String()+":443"))
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client); server.Close() }()
			_, _ = io.Copy(client, server)
		}
	})
	hostAt(t, "inward.behind.test", "10.9.3.1")
	s := newSite(t, "https_proxy=http://me:pw@"+proxy.at(3128), "HTTP_PROXY=http://me:pw@"+proxy.at(3128), "NO_PROXY="+direct.name+":80")
	flags := "-p proxy --network behind.test,behind.test:8443,behind.test:8080,*.behind.test," + direct.name + "," + direct.at(22)
	for _, c := range [][3]string{
		{"curl -sS https://behind.test", "welcome", "CONNECT behind.test:443"},
		{"curl -sS https://a.behind.test", "welcome", "CONNECT a.behind.test:443"},
		{"curl -sS https://behind.test:8443", "welcome", "CONNECT behind.test:8443"},
		{"curl -sS behind.test:8080/a?b", "by the proxy", "GET http://behind.test:8080/a?b"},
		{"curl -sS -H Host:other.test --request-target http://other.test/a behind.test", "by the proxy", "GET http://behind.test/a"},
		{"curl -sS " + direct.name, "welcome", ""},
		{"lab talk " + direct.at(22) + " print", "banner", ""},
	} {
		asked.Store("")
		if s.expect(flags, c[0], c[1]+"\n"); asked.Load() != c[2] {
			t.Errorf("%s: the proxy was asked %q", c[0], asked.Load())
		}
	}
	o := s.run(flags, get+"get https://inward.behind.test; get inward.behind.test; get https://other.test; get -x "+proxy.at(3128)+" other.test")
	if o.stdout != "fails\nfails\nunknown\nfails\n" || asked.Load() != "" || !strings.Contains(o.stderr, "inward.behind.test, whose address is private") {
		t.Errorf("got %+v", o)
	}
}
