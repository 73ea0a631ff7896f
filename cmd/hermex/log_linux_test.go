package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const records = "~/.local/state/hermex/records"

func (s *site) launches(args string) (list []recorded) {
	s.Helper()
	o := outcomeOf(s.command("sh", "-c", "hermex log --json "+args))
	if err := json.Unmarshal([]byte(o.stdout), &list); err != nil || o.stderr != "" {
		s.Fatalf("%v: %+v", err, o)
	}
	return list
}

func TestARecordSaysWhatALaunchDidAndHoldsNoValue(t *testing.T) {
	eachSite(t, func(s *site) {
		s.has(`hermex log | cut -c-28`, "No launch has been recorded.")
		s.env = append(s.env, "FROM=canary-0123456789")
		const flags = "--record true --secret TOKEN=env:FROM --watch * "
		s.under(flags, `touch Makefile "$TOKEN"; exit 3`)
		s.under(flags+"--timeout 50ms", "sleep 60")
		s.under(flags, "kill -9 $$")
		list := s.launches("")
		if len(list) != 3 || *list[0].Status != 3 || list[0].Dir != s.work || !slices.Equal(list[0].Secrets, []string{"TOKEN"}) || list[0].Command != "" ||
			!slices.Equal(list[0].Changed, []string{"Makefile (new)", "[redacted:TOKEN] (new)"}) || !list[1].TimedOut || list[2].Signal != "SIGKILL" {
			s.Errorf("got %+v", list)
		}
		s.has(`hermex log | sed -n 's/^2.* sh under .*project: \(.*\) after .*/\1/p'`, "it ended with status 3\nit timed out\nSIGKILL ended it")
		s.has(`hermex log -n 1 | wc -l; grep -rc canary `+records+` | cut -d: -f2; stat -c %a `+records+` `+records+`/*`, "3\n0\n700\n600")
	})
}

func TestAChildCanNeitherReadNorChangeItsRecord(t *testing.T) {
	eachSite(t, func(s *site) {
		const try = `exec 2>/dev/null; cd -P $(dirname %[1]s) && grep -l launch %[1]s; echo spoilt >>%[1]s; rm -f %[1]s; mv $PWD $PWD.moved; ls -l /proc/$$/fd | grep jsonl; :`
		s.sh("mkdir logs")
		for flag, file := range map[string]string{"true": records + "/*", "logs/a.jsonl": s.work + "/logs/a.jsonl"} {
			s.want("--record "+flag, "true", "")
			s.want("", "grep -c launch "+strings.Replace(file, "~", s.home, 1), "2")
			s.want("--allow HOME --record "+flag, fmt.Sprintf(try, file), "")
			if list := s.launches(file); len(list) != 2 {
				s.Errorf("%s has %+v", file, list)
			}
		}
		s.want("-p sealed", "cat "+records+"/* | wc -c", "0")

		s.sh(`echo precious >notes; ln -s logs/a.jsonl link; mkfifo pipe`)
		s.refused("--record notes", 125, "holds something else")
		s.refused("--record link", 125, "symbolic link")
		s.refused("--record pipe", 125, "not a regular file")
		s.refused("--record no/folder", 125, "cannot keep a record")
		s.has("cat notes", "precious")
	})
}

func TestLaunchesAtOnceShareARecord(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`for i in $(seq 12); do hermex run --record all.jsonl sh -c "exit $i" & done; wait`)
		var statuses []int
		for _, r := range s.launches("-n 99 all.jsonl") {
			statuses = append(statuses, *r.Status)
		}
		if slices.Sort(statuses); fmt.Sprint(statuses) != "[1 2 3 4 5 6 7 8 9 10 11 12]" {
			s.Error(statuses)
		}
		s.has(`printf '{"launch":"cut' >>all.jsonl; hermex run --record all.jsonl true; hermex log -n 1 all.jsonl 2>&1 | grep -c 'no part of a record: 1$\|status 0'`, "2")
	})
}

func TestOldRecordsArePruned(t *testing.T) {
	eachSite(t, func(s *site) {
		s.has(`mkdir -p `+records+`; cd `+records+`; touch 2020-01-02.jsonl; touch -d '31 days ago' 2020-01-01.jsonl notes; cd ~/project
			hermex run --record true true; ls `+records+` | grep '^2020\|notes'`, "2020-01-02.jsonl\nnotes")
	})
}

func TestARecordOnAFullDiskGetsAWarning(t *testing.T) {
	needNamespaces(t)
	if os.Getuid() != 0 {
		t.Skip("this needs root, to mount a small disk")
	}
	t.Parallel()
	cmd := command("unshare", "-m", "sh", "-c", `mount -t tmpfs -o size=4k none "$0" && cd "$0" && head -c 4096 /dev/zero >full &&
		hermex run --record a.jsonl echo ran && wc -c <a.jsonl`, t.TempDir())
	if o := outcomeOf(cmd); o.stdout != "ran\n0\n" || !strings.Contains(o.stderr, "a.jsonl lacks this launch, or a part of it: no space left") {
		t.Errorf("got %+v", o)
	}
}
