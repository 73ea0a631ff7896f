package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

const proxyWarning = "hermex: warning: the proxy for secrets with hosts: "

func TestEachCauseOfFailureIsAWarningOnce(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t), serve(t, guarded(welcome))
	s.write("host", "127.0.0.3")
	const get = "curl -sf "
	for script, want := range map[string][]string{
		get + api.URL + "; " + get + "-U a:b -x ${HTTPS_PROXY#*@} " + api.URL: nil, // a 401 and a 407
		get + "https://127.0.0.2:1/[1-3]":                                     {"cannot reach 127.0.0.2:1: connect: connection refused\nhermex: hint: "},
		get + "https://127.0.0.4:1 http://127.0.0.5:1":                        {"cannot reach 127.0.0.4:1", "cannot reach 127.0.0.5:1"},
		get + "https://$HOST:1":                                               {"cannot reach [redacted:HOST]:1"},
		get + "https://127.0.0.[10-40]:1":                                     append(slices.Repeat([]string{"cannot reach"}, 10), "more requests have failed"),
	} {
		o := s.hermex(slices.Concat([]string{"run", "--secret", "HOST=file:host"}, bound(api.host, closedPort), []string{"--sh", script})...)
		if got := strings.Split(o.stderr, proxyWarning); got[0] != "" || !slices.EqualFunc(got[1:], want, strings.HasPrefix) {
			t.Errorf("%s: %+v", script, o)
		}
	}
}

// The client has gone before the proxy knows why, so the child stays until the warning has come.
func TestAHandshakeThatTheClientGivesUpIsAWarningOnce(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t), serve(t, guarded(welcome))
	log, err := os.Create(s.dir + "/log")
	s.must(err)
	defer log.Close()
	script := "curl -sf --cacert ca.pem --capath tmp " + api.URL + "; until test -s log; do sleep 0.01; done"
	cmd := s.command("hermex", slices.Concat([]string{"run", "--timeout", "30s"}, bound(api.host), []string{"--sh", script})...)
	cmd.Stderr = log
	err = cmd.Run()
	text, _ := os.ReadFile(log.Name())
	got := string(text)
	if err != nil || !strings.HasPrefix(got, proxyWarning+"the child's client gave up the TLS handshake") ||
		strings.Count(got, proxyWarning) != 1 || strings.Contains(got, marker) {
		t.Errorf("%v: %s", err, got)
	}
}

func TestTheLogSaysWhyARequestGotNoValue(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t), serve(t, guarded(welcome))
	const stale = "a login was sent, but not this launch's stand-in"
	var script string
	cases := [][2]string{
		{`"$1?page=2"`, "no login was sent"},
		{`-u me:ghp_stale "$1"`, stale},
		{`-H "X-Api-Key: ghp_stale" "$1"`, stale},
		{`-b session=ghp_stale "$1"`, stale},
		{`"$1?access_token=ghp_stale"`, stale},
		{`-b "session=$TOKEN" "$1"`, "the stand-in of TOKEN is in a cookie"},
		{`"$1?t=$TOKEN"`, "the stand-in of TOKEN is in the address"},
	}
	for _, c := range cases {
		script += "curl -s " + c[0] + "\n"
	}
	o := s.hermex(slices.Concat([]string{"run", "-v"}, bound(api.host), []string{"--sh", script, "--", api.URL + "/"})...)
	if !slices.EqualFunc(strings.Split(o.stderr, `problem="`)[1:], cases, func(line string, c [2]string) bool {
		return strings.HasPrefix(line, c[1]) && strings.Contains(line, "git always") == (c == cases[0])
	}) || strings.Contains(o.stderr, "ghp_") {
		t.Errorf("%s", o.stderr)
	}
}
