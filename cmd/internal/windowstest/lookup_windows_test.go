package windowstest

import (
	"strings"
	"testing"
)

func expectProgram(t *testing.T, o outcome, want string) {
	t.Helper()
	if got := o.report(t).Program; !strings.EqualFold(got, want) {
		t.Errorf("%s ran, want %s", got, want)
	}
}

func TestLookupFollowsTheChildsPathext(t *testing.T) {
	dir := t.TempDir()
	com, exe := install(t, dir+`\tool.com`), install(t, dir+`\tool.exe`)
	find := func(pathext string, args ...string) outcome {
		cmd := hermex(append(append([]string{"run"}, args...), "report")...)
		cmd.Env = environ("Path="+dir, "PATHEXT="+pathext)
		return run(t, cmd)
	}
	expectProgram(t, find(".EXE;.COM", "tool"), com) // Strict drops PATHEXT, so the default counts.
	expectProgram(t, find(".EXE;.COM", "-p", "code", "tool"), exe)
	expectProgram(t, find(".COM", "-p", "code", "TOOL.EXE"), exe)
	find(".BAT", "-p", "code", "tool").expect(t, 127, "is not on the profile's PATH")
}

func TestLookupUsesThePinnedPath(t *testing.T) {
	dir := t.TempDir() + `\with space`
	pinned := install(t, dir+`\probe.exe`)
	manifest := write(t, dir+`\hermex.toml`, "version = 1\npath = ['"+dir+`\none', '`+dir+"']\n")
	o := run(t, hermex("run", "--manifest", manifest, "probe", "report"))
	expectProgram(t, o, pinned)
	expectEnvironment(t, o.report(t).Env, "PATH="+dir+`\none;`+dir, "LC_ALL=C", "SystemRoot="+systemRoot)
	expectProgram(t, run(t, hermex("run", "--path", dir, "probe", "report")), pinned)
}

func TestLookupNeverUsesTheWorkingDirectory(t *testing.T) {
	dir := t.TempDir()
	install(t, dir+`\probe.exe`)
	install(t, dir+`\planted.exe`)
	find := func(name string) outcome {
		cmd := hermex("run", name, "report")
		cmd.Dir, cmd.Env = dir, environ(`Path=.;;`+dir[2:]+`;`+dir[:2]+`;`+tools)
		return run(t, cmd)
	}
	expectProgram(t, find("probe"), tools+`\probe.exe`)
	find("planted").expect(t, 127, "is not on the profile's PATH")
}

func TestARelativeProgramIsFoundFromDir(t *testing.T) {
	dir := t.TempDir()
	install(t, dir+`\bin\tool.exe`)
	want := install(t, dir+`\work\bin\tool.exe`)
	for _, name := range []string{`bin\tool`, `./bin/tool.exe`, `..\work\bin\tool`, want[2:], want[:2] + `bin\tool`} {
		t.Run(name, func(t *testing.T) {
			cmd := hermex("run", "-C", "work", name, "report")
			cmd.Dir = dir
			o := run(t, cmd)
			expectProgram(t, o, want)
			if got := o.report(t).Dir; !strings.EqualFold(got, dir+`\work`) {
				t.Errorf("the child works in %s", got)
			}
		})
	}
	cmd := open(t, nil).Command(t.Context(), `bin\tool`, "report")
	cmd.Dir = dir + `\work`
	expectProgram(t, run(t, cmd), want)
}
