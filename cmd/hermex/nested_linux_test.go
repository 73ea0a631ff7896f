package main

import (
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// inside starts a sandbox as agents do.
const inside = "bwrap --ro-bind / / --bind . $PWD --dev /dev --unshare-user --unshare-pid --unshare-net --proc /proc "

func eachNestingSite(t *testing.T, test func(s *site, sandbox string)) {
	testkit.Need(t, "bwrap")
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		if o := s.under("-p sealed --nested", "true"); strings.Contains(o.stderr, "6.7") {
			testkit.Lacks(s, o.stderr)
		}
		s.sh(`git init -q; mkdir ~/.aws; echo canary | tee .env >~/.aws/credentials; ln -s .env .env.link; mv .git/hooks .git/mine; ln -s mine .git/hooks`)
		sandbox := inside
		if s.sh("id -u") == "0\n" { // root's /proc/sys is covered, so it can have no other /proc
			sandbox = strings.TrimSuffix(inside, "--proc /proc ")
		}
		test(s, sandbox)
	})
}

func TestWhatIsHiddenStaysHiddenInAChildsOwnSandbox(t *testing.T) {
	eachNestingSite(t, func(s *site, sandbox string) {
		const search = `grep -rls canary ~ | wc -l`
		s.has(sandbox+`sh -c '`+search+`'`, "2")
		for _, profile := range []string{"-p sealed", "-p private"} {
			s.want(profile, sandbox+"true || echo fails", "fails")
			if o := s.want(profile+" --nested", sandbox+`sh -c 'touch made && `+search+`'`, "0"); o.stderr != "" {
				s.Errorf("%+v", o)
			}
			s.want(profile+" --nested", `mkdir -p copy; unshare -Urm sh -c '
				umount .env; umount -l ~/.aws; mount --bind ~ copy; mount -o remount,bind,rw .git/hooks; touch .git/hooks/a; `+search+`; ls .git/hooks/a'`, "0")
		}

		c := s.session("hermex", "run", "-p", "sealed", "--nested", "sh", "-c", "exec "+sandbox+"sh")
		s.sh(`echo canary >.env.local`)
		c.awaits(`test -e .env.local && `+search, "0")
	})
}

func TestAProtectedPathThatANestedChildHasMovedIsNamed(t *testing.T) {
	eachNestingSite(t, func(s *site, _ string) {
		const move = `unshare -Urm child attempt shed .env moved; cat moved | grep -c canary; ls moved`
		s.want("-p private", move, "0")
		o := s.want("-p private --nested --record true", move, "open\n0\nmoved")
		if !strings.Contains(o.stderr, "no longer the files that they were: .env (moved or removed)\n") {
			s.Errorf("%+v", o)
		}
		s.has(`hermex log | grep -c 'moved  *.env (moved or removed)'`, "1")
	})
}
