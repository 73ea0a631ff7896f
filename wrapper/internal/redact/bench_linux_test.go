package redact

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// fakeSecrets mixes tokens that share a prefix, keys with punctuation, and addresses that start like the log's.
func fakeSecrets(n int) []Secret {
	secrets := make([]Secret, n)
	for i := range secrets {
		random := noise(byte(i), 30)
		value := [...]string{
			fmt.Sprintf("fake_%x", random[:18]),
			fmt.Sprintf("%x", random[:20]),
			inBase64Text(string(random)),
			fmt.Sprintf("https://app:%x@example.com/a?b=c", random[:8]),
		}[i%4]
		secrets[i] = Secret{Name: fmt.Sprint("SECRET_", i), Value: []byte(value)}
	}
	return secrets
}

func logText(size int) []byte {
	var out bytes.Buffer
	for random := rand.New(rand.NewPCG(1, 1)); out.Len() < size; {
		fmt.Fprintf(&out, "2030-01-02T03:04:%02d.%03dZ INFO request done id=%016x url=https://example.com/items/%d status=200 took=%dms\n",
			random.IntN(60), random.IntN(1000), random.Uint64(), random.IntN(99999), random.IntN(900))
	}
	return out.Bytes()[:size]
}

// drain times the reading of a script's output, through a Writer unless set is nil.
func drain(b *testing.B, set *Set, script string, args []string) float64 {
	start := time.Now()
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	// The wrapper hides Discard's ReadFrom, so that each way reads with the same buffer.
	cmd.Stdout = struct{ io.Writer }{io.Discard}
	if set != nil {
		w := set.NewWriter(io.Discard)
		defer w.Close()
		cmd.Stdout = w
	}
	if err := cmd.Run(); err != nil {
		b.Fatal(err)
	}
	return time.Since(start).Seconds()
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkPipe reads 256 MiB from a child in three ways in each round, and reports ratios of the medians.
func BenchmarkPipe(b *testing.B) {
	const size, copies = 8 << 20, 32
	few, many := New(fakeSecrets(20)), New(fakeSecrets(200))
	for _, kind := range []struct {
		name string
		data []byte
	}{
		{"log", logText(size)},
		{"random", noise(255, size)},
		{"base64", []byte(wrapped(inBase64Text(string(noise(255, size))), 76, "\n"))[:size]},
	} {
		b.Run(kind.name, func(b *testing.B) {
			file := filepath.Join(b.TempDir(), "output")
			if err := os.WriteFile(file, kind.data, 0o600); err != nil {
				b.Fatal(err)
			}
			files := slices.Repeat([]string{file}, copies)
			var cat, with20, with200 []float64
			for b.Loop() {
				cat = append(cat, drain(b, nil, `cat "$@" | cat`, files))
				with20 = append(with20, drain(b, few, `cat "$@"`, files))
				with200 = append(with200, drain(b, many, `cat "$@"`, files))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(size*copies/1e6/median(with20), "MB/s")
			b.ReportMetric(median(cat)/median(with20), "speed/cat")
			b.ReportMetric(median(with200)/median(with20), "time200/time20")
		})
	}
}

// BenchmarkGiB shows in B/op all that is allocated for 1 GiB with a secret in every 32 KiB.
func BenchmarkGiB(b *testing.B) {
	secrets, block := fakeSecrets(20), logText(32<<10)
	copy(block[999:], secrets[0].Value)
	b.ReportAllocs()
	b.SetBytes(1 << 30)
	for b.Loop() {
		w := New(secrets).NewWriter(io.Discard)
		for range 1 << 30 / len(block) {
			_, _ = w.Write(block)
		}
		_ = w.Close()
	}
}

func BenchmarkNew(b *testing.B) {
	secrets := fakeSecrets(20)
	b.ReportAllocs()
	for b.Loop() {
		New(secrets).NewWriter(io.Discard)
	}
}

// BenchmarkAlmostMatching shows that the speed does not fall with the length of a prefix that keeps recurring.
func BenchmarkAlmostMatching(b *testing.B) {
	for _, length := range []int{100, 100_000} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			w, block := setOf(strings.Repeat("a", length)+"b").NewWriter(io.Discard), bytes.Repeat([]byte("a"), 1<<20)
			defer w.Close()
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				_, _ = w.Write(block)
			}
		})
	}
}
