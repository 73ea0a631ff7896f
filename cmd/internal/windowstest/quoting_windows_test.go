package windowstest

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
)

// eachWay launches argv in dir by the command and by each call of the library. A refusal has status 125.
func eachWay(t *testing.T, dir string, argv []string, check func(*testing.T, outcome)) {
	refused := func(t *testing.T, err error) bool {
		if err != nil {
			check(t, outcome{status: 125, stderr: err.Error()})
		}
		return err != nil
	}
	t.Run("hermex run", func(t *testing.T) { check(t, run(t, hermex(append([]string{"run", "-C", dir}, argv...)...))) })
	t.Run("Run", func(t *testing.T) {
		if r, err := open(t, nil).Run(t.Context(), wrapper.Request{Argv: argv, Dir: dir}); !refused(t, err) {
			check(t, outcome{r.ExitCode, string(r.Stdout), string(r.Stderr)})
		}
	})
	t.Run("Command", func(t *testing.T) {
		cmd := open(t, nil).Command(t.Context(), argv[0], argv[1:]...)
		if cmd.Dir = dir; !refused(t, cmd.Err) {
			check(t, run(t, cmd))
		}
	})
	t.Run("Apply", func(t *testing.T) {
		cmd := exec.Command(argv[0], argv[1:]...)
		if cmd.Dir = dir; !refused(t, open(t, nil).Apply(cmd)) {
			check(t, run(t, cmd))
		}
	})
}

func arriving(want []string) func(*testing.T, outcome) {
	return func(t *testing.T, o outcome) {
		if got := o.report(t).Args; !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestArgumentsArriveUnchanged(t *testing.T) {
	args := []string{
		"", " ", "a b", "a\tb", "a\nb", `"`, `""`, `say "hi"`, `a"b`, `\`, `C:\dir\`, `C:\a dir\`, `a dir\\`, `\"`, `\\"a b\\"`,
		"zoë", "日本語 🙂", "%PATH%", "a&b|c", "*", "--flag=a b", "",
	}
	dir := t.TempDir()
	program := install(t, dir+`\föl der\my tool.exe`)
	eachWay(t, dir, append([]string{program, "report"}, args...), arriving(args))
}

// passOn is a batch file of the kind that npm installs.
const passOn = "@probe report %*\r\n"

func TestArgumentsOfABatchFileArriveUnchanged(t *testing.T) {
	args := []string{"plain", "", "a b", `C:\dir\`, `C:\Program Files (x86)\`, "--flag=a,b;c", "zoë", "/?", "it's", "*", "last one"}
	dir := t.TempDir()
	for _, name := range []string{`tool.bat`, `Program Files (x86)\my tool.CMD`} {
		t.Run(name, func(t *testing.T) {
			eachWay(t, dir, append([]string{write(t, dir+`\`+name, passOn)}, args...), arriving(args))
		})
	}
	t.Run("relative", func(t *testing.T) { eachWay(t, dir, append([]string{"./tool.bat"}, args...), arriving(args)) })
}

func TestABatchFileIsNotLookedUpAgain(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+`\shim.bat`, "@probe report planted\r\n")
	write(t, dir+`\shim.cmd`, "@probe report planted\r\n")
	write(t, tools+`\shim.cmd`, passOn)
	eachWay(t, dir, []string{"shim", "real"}, arriving([]string{"real"}))
}

func TestABatchFileGetsNoSyntax(t *testing.T) {
	dir := t.TempDir()
	script := write(t, dir+`\tool.cmd`, "@echo ran>ran\r\n")
	refusal := func(text string) func(*testing.T, outcome) {
		return func(t *testing.T, o outcome) {
			o.expect(t, 125, text)
			if os.Remove(dir+`\ran`) == nil {
				t.Error("the batch file ran")
			}
		}
	}
	for _, syntax := range []string{`&cd`, `|cd`, `>x`, `<x`, `" &cd`, `%Path%`, `!Path!`, `^`, "\ncd", "\r", `)`} {
		t.Run(syntax, func(t *testing.T) {
			eachWay(t, dir, []string{script, "fine", "canary" + syntax}, refusal("argument 2 of the batch file"))
		})
	}
	for _, ending := range []string{".", " ", ". .", `\.`} {
		run(t, hermex("run", script+ending, "canary&cd")).expect(t, 125, "argument 1 of the batch file")
	}
	eachWay(t, dir, []string{write(t, dir+`\a&b\tool.cmd`, "@echo ran>ran\r\n")}, refusal("the path of the batch file"))

	// Only at its start does a Cmd know which file a relative name means.
	cmd := open(t, nil).Command(t.Context(), `.\tool`, "plain")
	cmd.Dir = dir
	if err := cmd.Run(); err == nil || !strings.Contains(err.Error(), "turns out to be a batch file") {
		t.Errorf("a relative batch file without its extension: %v", err)
	}
}
