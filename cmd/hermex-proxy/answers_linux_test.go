package main

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"crypto/tls"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func spellings(value string) string {
	inJSON, _ := json.Marshal(value)
	return strings.Join([]string{value, hex.EncodeToString([]byte(value)), url.QueryEscape(value), string(inJSON), basic("me:" + value)}, "\n")
}

func TestNoRealValueComesBack(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key")
		text := spellings(key)
		w.Header().Set("X-Echo", key)
		switch encoding := strings.TrimPrefix(r.URL.Path, "/"); encoding {
		case "length":
			w.Header().Set("Content-Length", strconv.Itoa(len(text)))
			fmt.Fprint(w, text)
		case "early":
			w.Header().Set(key, "as a name")
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Trailer", "X-Late, "+key)
			fmt.Fprint(w, text)
			w.Header().Set("X-Late", key)
		case "halves":
			fmt.Fprint(w, text[:20])
			w.(http.Flusher).Flush()
			time.Sleep(60 * time.Millisecond) // longer than the proxy waits for what might be harmless
			fmt.Fprint(w, text[20:])
		case "gzip", "deflate":
			w.Header().Set("Content-Encoding", encoding)
			var packed io.WriteCloser = gzip.NewWriter(w)
			if encoding == "deflate" {
				packed = zlib.NewWriter(w)
			}
			fmt.Fprint(packed, text)
			packed.Close()
		default:
			w.Header().Set("Content-Encoding", encoding)
			fmt.Fprint(w, "packed")
		}
	})
	l := newSite(t).launch([]string{s.host}, []string{s.host})
	standIn := l.env["TOKEN"]
	for _, path := range []string{"length", "early", "halves", "gzip", "deflate"} {
		req := request(t, http.MethodGet, s.URL+"/"+path, nil, "X-Api-Key", standIn, "Accept-Encoding", "br, zstd")
		var early textproto.MIMEHeader
		res, err := l.transport().RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(_ int, header textproto.MIMEHeader) error { early = header; return nil },
		})))
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(res.Body)
		if got := s.last(); got.Get("X-Api-Key") != token || got.Get("Accept-Encoding") != "identity" {
			t.Errorf("%s: the server got %v", path, got)
		}
		headers := fmt.Sprint(early, res.Header, res.Trailer)
		if string(body) != spellings(standIn) || err != nil || res.Header.Get("X-Echo") != standIn || strings.Contains(strings.ToLower(headers), marker) {
			t.Errorf("%s: %s, %v, %s", path, headers, err, body)
		}
		if path == "early" && (early.Get("X-Echo") != standIn || res.Trailer.Get("X-Late") != standIn) || path == "length" && res.ContentLength != int64(len(body)) {
			t.Errorf("%s: %s", path, headers)
		}
	}
	if _, body := l.get(s.URL+"/length", "X-Api-Key", l.env["OTHER"]); s.last().Get("X-Api-Key") != other || strings.Contains(body, marker) ||
		strings.Contains(body, base64.StdEncoding.EncodeToString([]byte(other))[:16]) {
		t.Errorf("a value with punctuation: %s", body)
	}
	if res, body := l.get(s.URL+"/br", "X-Api-Key", standIn); res.StatusCode != http.StatusBadGateway || !strings.Contains(body, "withheld") {
		t.Errorf("an answer that cannot be searched: %d %s", res.StatusCode, body)
	}
}

func TestAnAnswerThatBreaksOffIsNotTakenForWhole(t *testing.T) {
	t.Parallel()
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "start\n", token[:30])
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	res, err := newSite(t).launch([]string{s.host}).transport().RoundTrip(request(t, http.MethodGet, s.URL, nil))
	if err != nil {
		t.Fatal(err)
	}
	if body, err := io.ReadAll(res.Body); err == nil || string(body) != "start\n" {
		t.Errorf("got %q, %v", body, err)
	}
}

// In each case the client succeeds, so only a warning can tell.
func TestACutThatTheClientCannotSeeIsNamed(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		switch {
		case r.URL.Path == "/packed":
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\nContent-Encoding: gzip\r\n\r\n")
			packed := gzip.NewWriter(conn)
			fmt.Fprint(packed, "start\n")
			packed.Flush()
		case strings.Contains(r.URL.Path, "chunked"):
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nstart\n\r\n")
		default:
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\nstart\n")
		}
		if strings.Contains(r.URL.Path, "whole") {
			fmt.Fprint(conn, "0\r\n\r\n")
		}
		if strings.Contains(r.URL.Path, "unclosed") {
			conn.(*tls.Conn).NetConn().Close()
		}
	})
	for _, c := range []struct{ version, path, warning string }{
		{"--http1.1", "/closed", ""},
		{"--http1.1", "/unclosed", "may be cut short"},
		{"--http1.1", "/chunked-whole-unclosed", ""},
		{"--http1.0", "/closed", ""},
		{"--http1.0", "/chunked", "was cut short"},
		{"--http1.0", "/packed", "was cut short"},
	} {
		o := newSite(t).hermex(slices.Concat([]string{"run"}, bound(s.host), []string{"curl", "-sS", c.version, s.URL + c.path})...)
		if o.status != 0 || o.stdout != "start\n" || !strings.Contains(o.stderr, c.warning) || (o.stderr == "") != (c.warning == "") {
			t.Errorf("%+v: %+v", c, o)
		}
	}
}

// Each side waits for the other's last piece, so a proxy that kept one would stop the test.
func TestStreamsPassPieceByPieceInBothDirections(t *testing.T) {
	t.Parallel()
	pieces := []string{"data: one\n\n", "ends inside a word", "ghp_", "data: last\n\n"}
	s := serve(t, guarded(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Version", r.Proto)
		var out io.Writer = w
		flush := func() error { return nil }
		if r.Header.Get("Accept-Encoding") == "gzip" {
			packed := gzip.NewWriter(w)
			defer packed.Close()
			out, flush = packed, packed.Flush
			w.Header().Set("Content-Encoding", "gzip")
		}
		_ = control.Flush()
		for _, piece := range pieces {
			_, _ = io.CopyN(out, r.Body, int64(len(piece)))
			_, _ = flush(), control.Flush()
		}
	}))
	l := newSite(t).launch([]string{s.host})
	for _, c := range [][2]string{{"HTTP/1.1", ""}, {"HTTP/1.1", "gzip, br"}, {"HTTP/2.0", ""}} {
		transport := l.transport()
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP1(c[0] == "HTTP/1.1")
		transport.Protocols.SetHTTP2(c[0] == "HTTP/2.0")
		upload, send := io.Pipe()
		stuck := time.AfterFunc(30*time.Second, l.Stop)
		res, err := transport.RoundTrip(request(t, http.MethodPost, s.URL, upload, "X-Api-Key", l.env["TOKEN"], "Accept-Encoding", c[1]))
		if err != nil || res.Header.Get("X-Version") != c[0] {
			t.Fatalf("%s: %v, %v", c, res, err)
		}
		for _, piece := range pieces {
			fmt.Fprint(send, piece)
			got := make([]byte, len(piece))
			if _, err := io.ReadFull(res.Body, got); err != nil || string(got) != piece {
				t.Fatalf("%s: got %q, %v", c, got, err)
			}
		}
		send.Close()
		if rest, err := io.ReadAll(res.Body); err != nil || len(rest) > 0 {
			t.Errorf("%s: at the end %q, %v", c, rest, err)
		}
		stuck.Stop()
	}
}

func TestAnUploadThatIsRefusedEarlyLeavesTheNextRequestWorking(t *testing.T) {
	t.Parallel()
	s := serve(t, guarded(func(w http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n)
	}))
	l := newSite(t).launch([]string{s.host})
	transport := l.transport()
	transport.ExpectContinueTimeout = time.Minute
	for _, c := range [][2]string{{"wrong", "who are you?\n"}, {l.env["TOKEN"], "1000000"}, {l.env["TOKEN"], "1000000"}} {
		res, err := transport.RoundTrip(request(t, http.MethodPut, s.URL, strings.NewReader(strings.Repeat("x", 1e6)), "X-Api-Key", c[0], "Expect", "100-continue"))
		if err != nil {
			t.Fatal(err)
		}
		if body, err := io.ReadAll(res.Body); string(body) != c[1] {
			t.Errorf("got %q, %v", body, err)
		}
	}
}

func TestAWebSocket(t *testing.T) {
	t.Parallel()
	s := serve(t, guarded(func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nX-Echo: %s\r\n\r\n", token)
		line, _ := buffered.ReadString('\n')
		fmt.Fprint(conn, line, token)
	}))
	l := newSite(t).launch([]string{s.host})
	tunnel, _ := l.tunnel(s.host)
	conn := tls.Client(tunnel, &tls.Config{RootCAs: l.roots, ServerName: "127.0.0.2"})
	_ = request(t, http.MethodGet, s.URL, nil, "X-Api-Key", l.env["TOKEN"], "Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Extensions", "permessage-deflate").Write(conn)
	reader := bufio.NewReader(conn)
	res, err := http.ReadResponse(reader, nil)
	if err != nil || res.Header.Get("X-Echo") != l.env["TOKEN"] || s.last().Get("Sec-WebSocket-Extensions") != "" {
		t.Fatalf("%v, %v, %v", res, err, s.last())
	}
	fmt.Fprintln(conn, "ping")
	if frames, _ := io.ReadAll(reader); string(frames) != "ping\n"+l.env["TOKEN"] {
		t.Errorf("got %q", frames)
	}
}
