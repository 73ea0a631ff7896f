package main

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// benchServer prints its address and its CA, and serves until its input ends. It is a process of its own, as any real server is.
func benchServer() int {
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	listener, err := tls.Listen("tcp", "127.0.0.2:0", &tls.Config{Certificates: []tls.Certificate{serversCA().server}})
	if err != nil {
		return 1
	}
	fmt.Printf("%s\n%s", listener.Addr(), serversCA().pem)
	os.Stdout.Close()
	go http.Serve(listener, guarded(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // it ends with the process
		_, _ = io.Copy(io.Discard, r.Body)
		blocks, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", strconv.Itoa(blocks*len(block)+len("welcome")))
		for range blocks {
			_, _ = w.Write(block)
		}
		fmt.Fprint(w, "welcome")
	}))
	_, _ = io.Copy(io.Discard, os.Stdin)
	return 0
}

// BenchmarkBesideDirect takes turns between a direct connection and one through the proxy, so
// that the machine's load falls on both. Its metrics are ratios of those two, and the proxy's memory.
func BenchmarkBesideDirect(b *testing.B) {
	s := newSite(b)
	self, _ := os.Executable()
	server := s.command(self, "serve")
	input, _ := server.StdinPipe()
	output, _ := server.StdoutPipe()
	s.must(server.Start())
	defer func() { _, _ = input.Close(), server.Wait() }()
	printed, _ := io.ReadAll(output)
	host, ca, _ := strings.Cut(string(printed), "\n")

	// race returns the median time of a request on each side.
	race := func(b *testing.B, turns, each int, query string, body func() io.Reader) (direct, proxied time.Duration) {
		s := newSite(b)
		s.write("ca.pem", ca)
		l := s.launch([]string{host})
		sides := []struct {
			*http.Transport
			key   string
			times []time.Duration
		}{{l.transport(), token, nil}, {l.transport(), l.env["TOKEN"], nil}}
		sides[0].Proxy = nil
		buffer := make([]byte, 64<<10)
		ask := func(side int, query string, body io.Reader) time.Duration {
			method := map[bool]string{true: http.MethodGet, false: http.MethodPut}[body == nil]
			req, began := request(b, method, "https://"+host+"?"+query, body, "Authorization", "Bearer "+sides[side].key), time.Now()
			res, err := sides[side].RoundTrip(req)
			if err == nil {
				_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, res.Body, buffer)
			}
			if err != nil || res.StatusCode != http.StatusOK {
				b.Fatal(res, err)
			}
			return time.Since(began)
		}
		_, _ = ask(0, "0", nil), ask(1, "0", nil) // the connections are kept from here on
		for b.Loop() {
			for i := range 2 * turns * each {
				side := i / each % 2
				sides[side].times = append(sides[side].times, ask(side, query, body()))
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(testkit.PeakMiB(b, proxyOf(b, os.Getpid())), "proxy-MiB")
		return testkit.Median(sides[0].times), testkit.Median(sides[1].times)
	}
	none := func() io.Reader { return nil }
	b.Run("request", func(b *testing.B) {
		direct, proxied := race(b, 20, 100, "0", none)
		b.ReportMetric(direct.Seconds()*1e6, "direct-µs")
		b.ReportMetric(proxied.Seconds()/direct.Seconds(), "time/direct")
	})
	const blocks = 1024
	transfer := func(query string, body func() io.Reader) func(*testing.B) {
		return func(b *testing.B) {
			direct, proxied := race(b, 1, 1, query, body)
			b.ReportMetric(blocks/direct.Seconds(), "direct-MiB/s")
			b.ReportMetric(direct.Seconds()/proxied.Seconds(), "throughput/direct")
		}
	}
	b.Run("download-1GiB", transfer(strconv.Itoa(blocks), none))
	b.Run("upload-1GiB", transfer("0", func() io.Reader { return io.LimitReader(endless{}, blocks<<20) }))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

// BenchmarkLaunch gives the time of a launch with hosts, and its ratio to one that hides the same file.
func BenchmarkLaunch(b *testing.B) {
	s := newSite(b)
	var with, without time.Duration
	const turns = 20
	for b.Loop() {
		for range turns {
			for total, flags := range map[*time.Duration][]string{&with: bound(closedPort), &without: {"--secret", "TOKEN=file:token", "--hide", "token", "--timeout", "1m"}} {
				began := time.Now()
				s.must(s.command("hermex", append(append([]string{"run"}, flags...), "true")...).Run())
				*total += time.Since(began)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(with.Seconds()*1000/float64(b.N*turns), "ms")
	b.ReportMetric(with.Seconds()/without.Seconds(), "time/without-hosts")
}
