package windowstest

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/windows"
)

// startTree returns when both the child and its orphan run. The child exits with 3 once it is let go.
func startTree(t *testing.T, flags ...string) (cmd *exec.Cmd, wait func() outcome, child, orphan held) {
	t.Helper()
	dir := t.TempDir()
	cmd = hermex(slices.Concat([]string{"run"}, flags, []string{"probe", "tree", dir})...)
	wait = start(t, cmd)
	return cmd, wait, await(t, dir+`\child`), await(t, dir+`\orphan`)
}

// longEnough lets a tree start on a busy machine.
const longEnough = "8s"

func TestATimeOutEndsTheTree(t *testing.T) {
	t.Parallel()
	for _, leftovers := range []string{"end", "keep"} {
		t.Run(leftovers, func(t *testing.T) {
			t.Parallel()
			_, wait, child, orphan := startTree(t, "--timeout", longEnough, "--leftovers", leftovers)
			wait().expect(t, 124, "")
			child.expectGone(t)
			orphan.expectGone(t)
		})
	}
}

func TestTheTreeDiesWithHermex(t *testing.T) {
	for _, flags := range [][]string{nil, {"--timeout", "1m"}} {
		cmd, wait, child, orphan := startTree(t, flags...)
		must(t, cmd.Process.Kill())
		wait()
		child.expectGone(t)
		orphan.expectGone(t)
	}
}

func TestNothingBreaksAwayFromATimeOut(t *testing.T) {
	o := run(t, hermex("run", "--timeout", "1m", "--leftovers", "keep", "probe", "break-away", t.TempDir()+`\orphan`))
	o.expect(t, 99, "probe: ")
}

func TestAPlainRunLetsAProgramBreakAway(t *testing.T) {
	file := t.TempDir() + `\orphan`
	run(t, hermex("run", "probe", "break-away", file)).expect(t, 0, "")
	await(t, file).expectToFinish(t)
}

func TestLeftoversAreEndedAndNamed(t *testing.T) {
	for _, flags := range [][]string{{"--leftovers", "end"}, {"--timeout", "1m"}, {"--home", "scratch"}} {
		_, wait, child, orphan := startTree(t, append(flags, "--kill-after", "100ms")...)
		child.letGo(t)
		wait().expect(t, 3, "ended what the child left running: \"probe.exe\"\n")
		orphan.expectGone(t)
	}
}

// expectWaiting gives a hermex that does not wait the time to exit.
func expectWaiting(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(cmd.Process.Pid))
	must(t, err)
	event, err := windows.WaitForSingleObject(handle, 700)
	if _ = windows.Close(handle); err != nil || event == windows.WAIT_OBJECT_0 {
		t.Errorf("hermex has not waited (%v)", err)
	}
}

func TestLeftoversMayFinish(t *testing.T) {
	for _, flags := range [][]string{{"--leftovers", "end", "--kill-after", "1m"}, {"--leftovers", "wait", "--kill-after", "1ms"}} {
		cmd, wait, child, orphan := startTree(t, flags...)
		child.expectToFinish(t)
		expectWaiting(t, cmd)
		orphan.expectToFinish(t)
		wait().expect(t, 3, "")
	}
}

func TestATimeOutEndsTheWaitForLeftovers(t *testing.T) {
	t.Parallel()
	_, wait, child, orphan := startTree(t, "--leftovers", "wait", "--timeout", longEnough)
	child.letGo(t)
	wait().expect(t, 124, `"probe.exe"`)
	orphan.expectGone(t)
}

func TestLeftoversAreKept(t *testing.T) {
	secret := write(t, t.TempDir()+`\key`, string(make([]byte, 1<<20))) // The orphan holds its pipe, and never reads.
	for _, flags := range [][]string{{"--leftovers", "keep", "--timeout", "1m"}, nil, {"-p", "agent"}, {"--stdin-file", secret}} {
		_, wait, child, orphan := startTree(t, append(flags, "--kill-after", "1m")...)
		child.letGo(t)
		wait().expect(t, 3, "")
		time.Sleep(200 * time.Millisecond) // The system would have ended it by now.
		orphan.expectToFinish(t)
	}
}

// onConsole gives hermex a console of its own, so that Ctrl-C reaches nothing else.
func onConsole(args ...string) *exec.Cmd {
	cmd := hermex(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	return cmd
}

func TestCtrlCIsLeftToTheChild(t *testing.T) {
	file := t.TempDir() + `\child`
	cmd := onConsole("run", "probe", "ctrl-c", file)
	wait := start(t, cmd)
	child := await(t, file)
	expectWaiting(t, cmd)
	child.expectToFinish(t)
	wait().expect(t, 7, "")
}

func TestCtrlCEndsTheWaitForLeftovers(t *testing.T) {
	file := t.TempDir() + `\orphan`
	cmd := onConsole("run", "--leftovers", "wait", "probe", "ctrl-c-later", file)
	wait := start(t, cmd)
	orphan := await(t, file)
	expectWaiting(t, cmd)
	orphan.letGo(t)
	wait().expect(t, 130, `"probe.exe"`)
	orphan.expectGone(t)
}
