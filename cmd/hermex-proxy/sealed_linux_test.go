package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestSealedHidesTheSourcesOfOtherProfiles(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("work/keys", "B=b\n")
	s.write("input", "c\n")
	s.write("m.toml", `[profiles.default.secrets]
		A = { file = "~/token", hosts = ["forge.test"] }
		[profiles.second]
		stdin_file = "~/input"
		secrets = { B = { env_file = "~/work/keys" }, GONE = { file = "~/gone" }, FOLDER = { file = "~/work" }, PIPE = { file = "/dev/stdin" } }
		[profiles.shown]
		use = ["sealed"]
		read_only = ["~/token"]`)
	launch := func(verb, flags string, rest ...string) outcome {
		return outcomeOf(s.command("hermex", slices.Concat([]string{verb, "-m", "m.toml", "--dir", "work"}, strings.Fields(flags), rest)...))
	}
	for flags, want := range map[string]string{
		"-p agent --hide ~/other":      token + "\nB=b\nc\n",
		"-p sealed":                    "",
		"-p sealed --read-only ~":      "",
		"-p shown":                     token + "\n",
		"-p sealed --read-only ./keys": "B=b\n",
	} {
		flags = strings.Replace(flags, "./", s.dir+"/work/", 1)
		if o := launch("run", flags, "--sh", "cat ../token keys ../input 2>/dev/null; echo ran"); o.stdout != want+"ran\n" {
			t.Errorf("%s: %+v", flags, o)
		}
	}
	row := regexp.MustCompile(`hidden +\S+/token +the source of secret A of profile default \(profile sealed\) +--read-only `)
	if o := launch("explain", "-p sealed"); !row.MatchString(o.stdout) || strings.Contains(o.stdout, "GONE") {
		t.Errorf("%+v", o)
	}
}

func TestAWrapperWithAStandInIsRefusedInsideAnotherView(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("work/notes", "")
	if o := s.hermex(slices.Concat([]string{"wrap", "-o", "ask"}, bound(closedPort), []string{"--", "echo", "ran"})...); o.status != 0 {
		t.Fatalf("%+v", o)
	}
	for flags, want := range map[string]int{"-p agent": 0, "-p sealed": 125, "--secret B=file:other --secret-hosts B=forge.test": 125} {
		o := s.hermex(slices.Concat([]string{"run", "--dir", "work"}, strings.Fields(flags), []string{s.dir + "/ask"})...)
		if o.status != want || (o.stdout == "ran\n") != (want == 0) || strings.Contains(o.stderr, "inside a launch that hides paths") != (want != 0) {
			t.Errorf("%s: %+v", flags, o)
		}
	}
}
