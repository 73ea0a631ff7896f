package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// TestReleasedFlags gives --help with each flag, so that the flag is parsed and nothing else happens.
func TestReleasedFlags(t *testing.T) {
	t.Parallel()
	if err := buildOthers(); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(readReleased(t, "flags.txt")) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		name, flags, _ := strings.Cut(line, ":")
		words := strings.Fields(name)
		help := func(args ...string) outcome {
			return outcomeOf(command(filepath.Join(bin, words[0]), slices.Concat(words[1:], []string{"--help"}, args)...))
		}
		if !strings.Contains(help().stdout, "Usage:\n  "+name) {
			t.Errorf("%s is gone", name)
		}
		for flag := range strings.FieldsSeq(flags) {
			if flag, optional := strings.CutSuffix(flag, "[=]"); optional {
				if help(flag).status != 0 || help(flag+"=A,B").status != 0 {
					t.Errorf("%s %s no longer works both with names and without", name, flag)
				}
				continue
			}
			flag, takesValue := strings.CutSuffix(flag, "=")
			parses := func(value ...string) bool { return help(append([]string{flag}, value...)...).status == 0 }
			// A value must suit the flag's type, and each released one takes a number or a duration.
			if parses() == takesValue || takesValue && !parses("1") && !parses("1s") {
				t.Errorf("%s %s is gone, or no longer agrees on whether it takes a value", name, flag)
			}
		}
	}
}

// TestReleasedJSON compares today's output with what the releases printed.
func TestReleasedJSON(t *testing.T) {
	f := newStoredFolder(t)
	for file, c := range map[string]struct {
		args   string
		status int
		mounts bool
	}{
		"check.json":           {args: "check --json -m faulty.toml", status: 1},
		"explain.json":         {args: "explain --json -m faulty.toml -- /bin/sh"},
		"explain-refused.json": {args: "explain --json -m faulty.toml --untrusted NAME=x -- /bin/sh", status: 1},
		"explain-2.json":       {args: "explain --json -m faulty.toml --allow ABSENT --allow LANG --keep-fd 7 -- /bin/sh"},
		"explain-paths.json":   {args: "explain --json -m keys-2.toml -p hosts --read-only home --writable home/open --hide nonesuch", mounts: true},
	} {
		t.Run(file, func(t *testing.T) {
			if c.mounts {
				needNamespaces(t)
				if err := buildOthers(); err != nil { // for hermex-proxy
					t.Fatal(err)
				}
			}
			cmd := f.command(strings.Fields("hermex " + c.args)...)
			cmd.Env = []string{"PATH=/usr/bin", "API_KEY=canary", "LANG=C"}
			o := outcomeOf(cmd)
			if o.status != c.status {
				t.Errorf("status %d, want %d\n%s", o.status, c.status, o.stderr)
			}
			wantFields(t, f.expand(readReleased(t, file)), o.stdout)
		})
	}
}

// TestReleasedTools compares the schemas of the MCP tools, which name each field of a call and of its result.
func TestReleasedTools(t *testing.T) {
	t.Parallel()
	if err := buildOthers(); err != nil {
		t.Fatal(err)
	}
	server := command(filepath.Join(bin, "hermex-mcp"), "--dir", t.TempDir(), "--enable-sh", "--enable-execline", "--enable-jobs")
	requests, _ := server.StdinPipe() // both fail only after Start
	answers, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = requests.Close(), server.Wait() }()
	var answer struct{ Result json.RawMessage }
	decoder := json.NewDecoder(answers)
	for _, request := range []string{
		`{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}}`,
		`{"jsonrpc": "2.0", "method": "notifications/initialized"}` + "\n" + `{"jsonrpc": "2.0", "id": 2, "method": "tools/list"}`,
	} {
		fmt.Fprintln(requests, request)
		if err := decoder.Decode(&answer); err != nil {
			t.Fatal(err)
		}
	}
	wantFields(t, readReleased(t, "tools.json"), string(answer.Result))
}

func wantFields(t *testing.T, stored, printed string) {
	t.Helper()
	var then, now any
	if err := errors.Join(json.Unmarshal([]byte(stored), &then), json.Unmarshal([]byte(printed), &now)); err != nil {
		t.Fatal(err)
	}
	if lost := lostField("", then, now); lost != "" {
		t.Errorf("%s is lost or changed in\n%s", lost, printed)
	}
}

// lostField returns the path of a part of then that now lacks, or "". Fields and entries may be added.
func lostField(path string, then, now any) string {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if lost := lostField(path+"."+key, value, object[key]); lost != "" {
				return lost
			}
		}
	case []any:
		list, ok := now.([]any)
		if !ok {
			return path
		}
		for i, entry := range then {
			if !slices.ContainsFunc(list, func(other any) bool { return lostField(path, entry, other) == "" }) {
				return fmt.Sprintf("%s[%d]", path, i)
			}
		}
	default:
		// These fields are sentences for people, whose wording may change.
		if _, isText := now.(string); now != then && (!isText || !slices.Contains([]string{".message", ".hint", ".rule"}, filepath.Ext(path))) {
			return path
		}
	}
	return ""
}

// In the release every package returned the type that wrapper calls Error, which no signature shows.
func TestReleasedErrorsAreWrapperErrors(t *testing.T) {
	_, load := manifest.Load(t.TempDir() + "/missing.toml")
	_, parse := manifest.Parse("example", []byte("nonesuch = 1"))
	_, resolve := new(manifest.Manifest).Resolve([]string{"nonesuch"}, nil)
	_, credential := systemd.Credential("", "key")
	_, open := wrapper.Load("", "nonesuch")
	decided := policy.Decide(new(policy.Profile), policy.Input{Untrusted: map[string]string{"NAME": "canary"}})
	for name, err := range map[string]error{
		"manifest.Load": load, "manifest.Parse": parse, "Manifest.Resolve": resolve, "systemd.Credential": credential,
		"wrapper.Load": open, "Outcome.Err": decided.Err(),
	} {
		var e *wrapper.Error
		if !errors.As(err, &e) || e.Status != 125 || e.Message == "" || e.Hint == "" {
			t.Errorf("%s: errors.As finds no whole *wrapper.Error in %#v", name, err)
		}
	}
}
