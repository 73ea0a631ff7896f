package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// gzipped flushes after each piece but the last.
func gzipped(pieces ...[]byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	for i, piece := range pieces {
		if _, _ = w.Write(piece); i < len(pieces)-1 {
			_ = w.Flush()
		}
	}
	_ = w.Close()
	return out.Bytes()
}

// servePacked has each file with its length, and with ?chunked without.
func servePacked(t *testing.T, files map[string][]byte) *server {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		if r.URL.Query().Has("chunked") {
			w.(http.Flusher).Flush()
		} else {
			w.Header().Set("Content-Length", strconv.Itoa(len(files[r.URL.Path])))
		}
		_, _ = w.Write(files[r.URL.Path])
	})
}

func (l *launch) download(address, accepted string) (*http.Response, []byte, error) {
	res, err := l.transport().RoundTrip(request(l.t, http.MethodGet, address, nil, "Accept-Encoding", accepted))
	if err != nil {
		l.t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	return res, body, err
}

func TestAPackedFileKeepsItsBytes(t *testing.T) {
	t.Parallel()
	files := map[string][]byte{
		"/small.tgz":   gzipped([]byte("a few bytes")),
		"/empty.tgz":   gzipped(),
		"/large.tgz":   gzipped(noise(3 << 20)),
		"/members.tgz": slices.Concat(gzipped(noise(99)), gzipped(noise(70_000), []byte(token[:30]), make([]byte, 1<<20))),
	}
	s := servePacked(t, files)
	l := newSite(t).launch([]string{s.host})
	for path, want := range files {
		for query, accepted := range map[string]string{"": "identity", "?chunked": "gzip", "?chunked&type=text/plain": "identity"} {
			res, got, err := l.download(s.URL+path+query, accepted)
			if err != nil || !bytes.Equal(got, want) || res.Header.Get("Content-Encoding") != "gzip" || query == "" && res.ContentLength != int64(len(want)) {
				t.Errorf("%s%s: %d of %d bytes, %v, %v", path, query, len(got), len(want), res.Header, err)
			}
		}
	}
}

func TestAValueInAPackedFileDoesNotReachTheChild(t *testing.T) {
	t.Parallel()
	const window = 32 << 10
	value, early, late := []byte(token), noise(window-20), noise(64*window-20) // so that the value lies across two pieces
	s := servePacked(t, map[string][]byte{
		"/early": gzipped(slices.Concat(early, value, late)), "/late": gzipped(slices.Concat(late, value, early)),
		"/flushed": gzipped([]byte("start "), value[:30], value[30:]),
	})
	site := newSite(t)
	l := site.launch([]string{s.host})
	standIn := []byte(l.env["TOKEN"])
	for path, want := range map[string][]byte{"/early": slices.Concat(early, standIn, late), "/late?chunked&type=text/plain": slices.Concat(late, standIn, early)} {
		if res, got, err := l.download(s.URL+path, "gzip"); err != nil || !bytes.Equal(got, want) || res.Header.Get("Content-Encoding") != "" {
			t.Errorf("%s: %d bytes, %v, %v", path, len(got), res.Header, err)
		}
	}
	for path, before := range map[string][]byte{"/late": late, "/flushed?chunked": []byte("start ")} {
		_, got, err := l.download(s.URL+path, "gzip")
		unpacked, failure := gzip.NewReader(bytes.NewReader(got))
		if err == nil || failure != nil {
			t.Fatalf("%s: %v, %v", path, err, failure)
		}
		if got, _ = io.ReadAll(unpacked); len(got) == 0 || !bytes.HasPrefix(before, got) {
			t.Errorf("%s: the child can unpack %d bytes, and the value starts at %d", path, len(got), len(before))
		}
	}
	if got := site.hermex(slices.Concat([]string{"run"}, bound(s.host), []string{"curl", "-so", "/dev/null", s.URL + "/late"})...); got.status == 0 || !strings.Contains(got.stderr, "was broken off") {
		t.Errorf("the user is not told: %+v", got)
	}
}

func TestForwardingHeadersArrive(t *testing.T) {
	t.Parallel()
	s := serve(t, welcome)
	site := newSite(t)
	l := site.launch([]string{s.host})
	for key, host := range map[string]string{l.env["TOKEN"]: s.host, "no stand-in": "shop.test"} {
		sent := []string{
			"X-Forwarded-For", "192.0.2.1, 192.0.2.2", "X-Forwarded-Proto", "http", "X-Forwarded-Host", host, "X-Forwarded-Port", "80",
			"X-Real-Ip", "192.0.2.1", "Forwarded", "for=" + l.env["TOKEN"] + `;host="` + host + `"`,
		}
		l.get(s.URL, append(sent, "X-Api-Key", key)...)
		for pair := range slices.Chunk(sent, 2) {
			if got := s.last().Get(pair[0]); got != pair[1] {
				t.Errorf("for %s, %s is %q", host, pair[0], got)
			}
		}
	}
	script := `curl -sH "X-Api-Key: $TOKEN" -H 'Forwarded: for=x; Host=shop.test' ` + s.URL
	got := site.hermex(slices.Concat([]string{"run", "--sh", script}, bound(s.host))...)
	if sent := s.last(); sent.Get("X-Api-Key") != token || sent.Get("Forwarded") != "" || !strings.Contains(got.stderr, "Forwarded was left out") {
		t.Errorf("the real value with another host: %v, %+v", sent, got)
	}
}
