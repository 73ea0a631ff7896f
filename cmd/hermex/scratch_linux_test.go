package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestScratchHomeIsRemovedWithoutFollowingLinks(t *testing.T) {
	eachUser(t, func(t *testing.T, _ string, as func(*exec.Cmd) *exec.Cmd) {
		const child = `cd; stat -c %a ..; mkdir -p ro/"$(printf '\377')"/deep; : >ro/f; ln -s "$0/outside" ro/link; ln -s "$0/outside" "$TMPDIR"
			chmod 0 ro/?/deep ro/? ro ..`
		const script = `mkdir temp outside; : >outside/kept; chmod 500 outside
			TMPDIR=$PWD/temp hermex run --home scratch sh -c "$0" "$PWD" && rmdir temp && stat -c %a outside && ls outside; chmod 700 outside`
		if o := outcomeOf(as(command("sh", "-c", script, child))); o != (outcome{stdout: "700\n500\nkept\n"}) {
			t.Errorf("%+v", o)
		}
	})
}

func TestScratchHomeLeavesAMountAlone(t *testing.T) {
	testkit.Need(t, "mount")
	unshare := testkit.Need(t, "unshare")
	if command(unshare, "-Urm", "true").Run() != nil {
		testkit.Lacks(t, "user namespaces")
	}
	dir := t.TempDir()
	data := write(t, dir+"/disk/data", "precious", 0o644)
	cmd := command(unshare, "-Urm", "hermex", "run", "--home", "scratch", "sh", "-c", `mount --bind "$0" "$TMPDIR"`, dir+"/disk")
	cmd.Env = append(cmd.Env, "TMPDIR="+dir)
	o := outcomeOf(cmd)
	if _, err := os.Stat(data); err != nil || o.status != 0 || !strings.Contains(o.stderr, "something is mounted in it") {
		t.Errorf("%v, %+v", err, o)
	}
}
