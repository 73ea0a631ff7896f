package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"
)

// BenchmarkBesideDirect takes turns between a direct connection and one through the proxy, so
// that the machine's load falls on both. Its metrics are ratios of those two, and the proxy's memory.
func BenchmarkBesideDirect(b *testing.B) {
	block := make([]byte, 1<<20)
	_, _ = rand.Read(block)
	api := serve(b, guarded(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		blocks, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", strconv.Itoa(blocks*len(block)+len("welcome")))
		for range blocks {
			_, _ = w.Write(block)
		}
		fmt.Fprint(w, "welcome")
	}))
	// race calls send for each of the two in turn, and returns the time that each has taken.
	race := func(b *testing.B, turns int, send func(ask func(query string, body io.Reader))) (direct, proxied time.Duration) {
		l := newSite(b).launch([]string{api.host})
		straight, through := l.transport(), l.transport()
		straight.Proxy = nil
		buffer := make([]byte, 64<<10)
		asker := func(transport *http.Transport, key string) func(string, io.Reader) {
			return func(query string, body io.Reader) {
				method := map[bool]string{true: http.MethodGet, false: http.MethodPut}[body == nil]
				res, err := transport.RoundTrip(request(b, method, api.URL+"?"+query, body, "Authorization", "Bearer "+key))
				if err == nil {
					_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, res.Body, buffer)
				}
				if err != nil || res.StatusCode != http.StatusOK {
					b.Fatal(res, err)
				}
			}
		}
		sides := map[*time.Duration]func(string, io.Reader){&direct: asker(straight, token), &proxied: asker(through, l.env["TOKEN"])}
		for _, ask := range sides {
			ask("0", nil) // the connections are kept from here on
		}
		for b.Loop() {
			for range turns {
				for total, ask := range sides {
					began := time.Now()
					send(ask)
					*total += time.Since(began)
				}
			}
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(peakMiB(b, proxyOf(b, os.Getpid())), "proxy-MiB")
		return direct, proxied
	}
	b.Run("request", func(b *testing.B) {
		const turns, each = 20, 100
		direct, proxied := race(b, turns, func(ask func(string, io.Reader)) {
			for range each {
				ask("0", nil)
			}
		})
		b.ReportMetric(float64(direct.Microseconds())/float64(b.N*turns*each), "direct-µs")
		b.ReportMetric(proxied.Seconds()/direct.Seconds(), "time/direct")
	})
	for _, way := range []string{"download", "upload"} {
		b.Run(way+"-1GiB", func(b *testing.B) {
			const blocks = 1024
			direct, proxied := race(b, 1, func(ask func(string, io.Reader)) {
				if way == "download" {
					ask(strconv.Itoa(blocks), nil)
				} else {
					ask("0", io.LimitReader(endless{}, blocks<<20))
				}
			})
			b.ReportMetric(float64(b.N*blocks)/direct.Seconds(), "direct-MiB/s")
			b.ReportMetric(direct.Seconds()/proxied.Seconds(), "throughput/direct")
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func peakMiB(b *testing.B, pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if found == nil {
		b.Fatal("the proxy's peak memory is not known")
	}
	kiB, _ := strconv.Atoi(string(found[1]))
	return float64(kiB) / 1024
}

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
