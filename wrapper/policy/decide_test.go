package policy

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func rules(patterns ...string) (list []Rule) {
	for _, p := range patterns {
		list = append(list, Rule{Pattern: p, Source: "test"})
	}
	return list
}

func builtInRules(patterns ...string) []Rule {
	list := rules(patterns...)
	for i := range list {
		list[i].BuiltIn = true
	}
	return list
}

func TestLayers(t *testing.T) {
	when := time.Date(2030, 1, 2, 4, 4, 5, 0, time.FixedZone("", 3600))
	for name, c := range map[string]struct {
		profile Profile
		in      Input
		want    []string
	}{
		"strict forwards PATH and pins the locale": {
			in:   Input{Environ: []string{"PATH=/a::rel", "LC_ALL=de_DE", "HOME=/h"}},
			want: []string{"LC_ALL=C", "PATH=/a::rel"},
		},
		"no PATH is invented": {want: []string{"LC_ALL=C"}},
		"nothing at all":      {profile: Profile{Locale: Inherit}, want: []string{}},
		"path beats allow": {
			profile: Profile{Path: []string{"/x", "/y"}, Allow: rules("PATH", "LC_ALL")},
			in:      Input{Environ: []string{"PATH=/a", "LC_ALL=de_DE"}},
			want:    []string{"LC_ALL=C", "PATH=/x:/y"},
		},
		"values pass byte for byte, and the first duplicate counts": {
			profile: Profile{Allow: rules("A", "B", "C")},
			in:      Input{Environ: []string{"A=\xff\n=x ", "B=", "A=second", "C", "=C:=x"}},
			want:    []string{"A=\xff\n=x ", "B=", "LC_ALL=C"},
		},
		"a duplicate cannot get round a value check": {
			profile: Profile{Allow: rules("U*")},
			in:      Input{Environ: []string{"URL=http://u:p@h", "URL=http://h"}},
			want:    []string{"LC_ALL=C"},
		},
		"deny beats allow and inherit": {
			profile: Profile{Everything: true, Allow: rules("A"), Deny: rules("A", "B*")},
			in:      Input{Environ: []string{"A=1", "BC=2", "C_TOKEN=3", "LD_PRELOAD=4"}},
			want:    []string{"C_TOKEN=3", "LC_ALL=C", "LD_PRELOAD=4"},
		},
		"an exact name passes what a pattern skips": {
			profile: Profile{Allow: rules("GITHUB_*", "GITHUB_TOKEN", "LD_*", "HTTPS_PROXY")},
			in:      Input{Environ: []string{"GITHUB_TOKEN=x", "GITHUB_SECRET=y", "GITHUB_SHA=z", "LD_PRELOAD=p", "HTTPS_PROXY=http://u:p@h"}},
			want:    []string{"GITHUB_SHA=z", "GITHUB_TOKEN=x", "HTTPS_PROXY=http://u:p@h", "LC_ALL=C"},
		},
		"the operator's name outranks a built-in's, in either order": {
			profile: Profile{Allow: slices.Concat(builtInRules("A_PROXY", "C_PROXY"), rules("A_PROXY", "B_PROXY"), builtInRules("B_PROXY"))},
			in:      Input{Environ: []string{"A_PROXY=u@h", "B_PROXY=u@h", "C_PROXY=u@h"}},
			want:    []string{"A_PROXY=u@h", "B_PROXY=u@h", "LC_ALL=C"},
		},
		"the operator may set anything": {
			profile: Profile{Path: []string{"/x"}, Set: map[string]Value{"PATH": {Text: "/o"}, "LC_ALL": {}, "LD_PRELOAD": {Text: "p"}}},
			want:    []string{"LC_ALL=", "LD_PRELOAD=p", "PATH=/o"},
		},
		"untrusted beats inherited": {
			profile: Profile{Allow: rules("A"), Settable: rules("*", "NODE_OPTIONS")},
			in:      Input{Environ: []string{"A=old"}, Untrusted: map[string]string{"A": "new", "MY_TOKEN": "t", "NODE_OPTIONS": "n"}},
			want:    []string{"A=new", "LC_ALL=C", "MY_TOKEN=t", "NODE_OPTIONS=n"},
		},
		"case counts unless it is ignored": {
			profile: Profile{Allow: rules("HOME")},
			in:      Input{Environ: []string{"home=/h"}},
			want:    []string{"LC_ALL=C"},
		},
		"ignoring case keeps each spelling, but not of a pinned name or a look-alike": {
			profile: Profile{IgnoreCase: true, Allow: rules("HOME", "PATH", "SHELL")},
			in:      Input{Environ: []string{"home=/a", "HOME=/b", "path=/evil", "ſHELL=x"}},
			want:    []string{"HOME=/b", "LC_ALL=C", "home=/a"},
		},
		"PWD follows the working directory": {
			profile: Profile{Allow: rules("PWD")},
			in:      Input{Environ: []string{"PWD=/old"}, Dir: "/new"},
			want:    []string{"LC_ALL=C", "PWD=/new"},
		},
		"context": {
			profile: Profile{Allow: rules("X_OLD", "X_EXE"), Set: map[string]Value{"X_HOME": {Text: "lost"}}, Context: &Context{Prefix: "X", Workspace: "/w"}},
			in: Input{
				Environ: []string{"X_OLD=1", "X_EXE=2"}, Time: when, Timeout: time.Minute,
				Context: Context{Home: "/m", Config: "/m/f", Workspace: "/cwd", ServiceName: "p"},
			},
			want: []string{
				"LC_ALL=C", "X_AGENT_WORKSPACE=/w", "X_CONFIG=/m/f", "X_EXEC_TIME=2030-01-02T03:04:05Z",
				"X_EXEC_TIMEOUT=1m0s", "X_HOME=/m", "X_SERVICE_NAME=p",
			},
		},
		"Windows keeps SystemRoot and Path in their own spelling": {
			in:   Input{OS: "windows", Environ: []string{`SystemRoot=C:\Windows`, `Path=C:\a`, `PATH=C:\b`, `=C:=C:\x`, "TEMP=t"}},
			want: []string{"LC_ALL=C", `Path=C:\a`, `SystemRoot=C:\Windows`},
		},
		"Windows has one variable for all spellings": {
			profile: Profile{Path: []string{`C:\x`, `D:\y`}, Allow: rules("temp", "A"), Set: map[string]Value{"a": {Text: "set"}}},
			in:      Input{OS: "windows", Environ: []string{`Path=C:\a`, "Temp=1", "TEMP=2", "A=old"}},
			want:    []string{"LC_ALL=C", `PATH=C:\x;D:\y`, "Temp=1", "a=set"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := Decide(&c.profile, c.in)
			if err := outcome.Err(); err != nil || outcome.Env == nil || !slices.Equal(outcome.Env, c.want) {
				t.Errorf("got %q, %v\nwant %q", outcome.Env, err, c.want)
			}
		})
	}
}

func TestUntrustedRefusals(t *testing.T) {
	profile := Profile{
		Settable: rules("*", "PATH", "LC_ALL", "FIXED", "HERMEX_EXE", "TMPDIR"),
		Set:      map[string]Value{"FIXED": {Text: "1"}},
		Context:  &Context{},
	}
	for name, value := range map[string]string{
		"PATH": "", "LC_ALL": "", "FIXED": "", "HERMEX_EXE": "", "HERMEX_NEW": "", "TMPDIR": "",
		"NODE_OPTIONS": "", "LD_PRELOAD": "", "BASH_ENV": "", "GIT_CONFIG_COUNT": "", "NIX_LD": "", "npm_config_script_shell": "",
		"HOME": "", "SHELL": "", "USER": "", "TEMP": "", "SSL_CERT_FILE": "", "https_proxy": "", "BASH_FUNC_ls%%": "",
		"": "", "A=canary": "", "A\x00canary": "", "NUL": "\x00", "FN": "() { x; }", "TERM": "../", "URL": "https://u:p@h/",
	} {
		for _, goos := range []string{"linux", "windows"} {
			outcome := Decide(&profile, Input{
				OS: goos, Exe: "/exe", Untrusted: map[string]string{name: value + "canary"}, Supplied: map[string]Value{"TMPDIR": {}},
			})
			err := outcome.Err()
			if err == nil || strings.Contains(err.Error(), "canary") || strings.Contains(strings.Join(outcome.Env, ""), "canary") {
				t.Errorf("%s: %q: error %v, environment %q", goos, name, err, outcome.Env)
			}
		}
	}
	outcome := Decide(&Profile{}, Input{Untrusted: map[string]string{"RUST_LOG": "x"}})
	if err := outcome.Err(); err == nil || !strings.Contains(err.Error(), "RUST_LOG") {
		t.Errorf("strict lets an untrusted caller set a name: %v", err)
	}
	outcome = Decide(&profile, Input{OS: "windows", Untrusted: map[string]string{"A": "() { x", "a": "fine", "Path": "x"}})
	if n := len(slices.DeleteFunc(outcome.Decisions, func(d Decision) bool { return d.Action != Refused })); n != 2 {
		t.Errorf("another spelling hides a refusal on Windows: %d refusals", n)
	}
}

func TestValueChecks(t *testing.T) {
	for entry, passes := range map[string]bool{
		"HTTPS_PROXY=http://proxy.example:3128":      true,
		"HTTPS_PROXY=http://u:pw@proxy.example:3128": false,
		"https_proxy=u:pw@proxy.example:3128":        false,
		"NO_PROXY=localhost,.example":                true,
		"U=https://token@example.org/x":              false,
		"U=redis://:pw@example.org":                  false,
		"U=https://u:p/w@example.org":                false,
		"U=https://a.example,https://u:p@b.example":  false,
		"U=--index https://u:p@b.example":            false,
		"U=jdbc:x://h/db?user=u&password=p":          false,
		"U=https://example.org/?page=2":              true,
		"U=ssh://git@example.org/x":                  true,
		"U=ssh://git:pw@example.org/x":               false,
		"U=https://example.org:8080/@scope/pkg":      true,
		"U=https://[::1]:8080/@scope/pkg":            true,
		"U=someone@example.org":                      true,
		"F=() { :; }":                                false,
		"TERM=xterm-256color":                        true,
		"TERM=../../tmp/x":                           false,
		"TZ=Europe/Berlin":                           true,
		"TZ=:/etc/localtime":                         true,
		"TZ=CET-1CEST,M3.5.0,M10.5.0/3":              true,
		"TZ=:/etc/shadow":                            false,
		"TZ=/usr/share/zoneinfo/../../../etc/shadow": false,
		"LANG=de_DE.UTF-8@euro":                      true,
		"LANG=/tmp/locale":                           false,
		"LC_TIME=%n":                                 false,
	} {
		name, _, _ := strings.Cut(entry, "=")
		for _, allow := range [][]Rule{rules("*"), builtInRules(name)} {
			env := Decide(&Profile{Allow: allow, Locale: Inherit}, Input{Environ: []string{entry}}).Env
			if (len(env) == 1) != passes {
				t.Errorf("%s under %q: got %q", entry, allow[0].Pattern, env)
			}
		}
	}
}
