package main

import (
	"os"
	"strings"
	"testing"
)

// Each wrapper adds its own name to the arguments, so the output lists those that ran, the last one first.
func TestWrappersOfOneToolReachTheProgram(t *testing.T) {
	t.Parallel()
	eachKind(t, func(t *testing.T, k wrapperKind) {
		for _, other := range nativeKinds() {
			for _, c := range []struct{ path, want string }{
				{"called other", "other called"},
				{"other called", "called"},
				{"called other called", "called"},
				{"other called other", "other called"},
				{"called other to-other", "other called"},
				{"to-other called", "called"},
				{"called to-other", "other called"},
				{"called other to-called", "called"},
				{"other", "other called"},
			} {
				for _, order := range [][]string{{"called", "other"}, {"other", "called"}} {
					dir := t.TempDir()
					var folders []string
					for _, name := range strings.Fields(c.path) {
						folders = append(folders, dir+"/"+name)
					}
					for _, name := range order {
						map[string]wrapperKind{"called": k, "other": other}[name].wrap(t, dir+"/"+name+"/echo", pathOf(folders...), "echo", name)
						linkTo(t, dir+"/"+name+"/echo", dir+"/to-"+name+"/echo")
					}
					if o := outcomeOf(boundedBash(t, dir, `"$@"`, k.start(dir+"/to-called/echo")...)); o != (outcome{stdout: c.want + "\n"}) {
						t.Errorf("with a wrapper for %s, path %q, made in the order %q: %+v", other.name, c.path, order, o)
					}
				}
			}
		}
	})
}

func TestOnlyAWrapperIsSkippedForComingFirst(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		start := k.wrap(t, dir+"/own/tool", pathOf(dir+"/static", dir+"/first", dir+"/own", dir+"/last"), "tool")
		wrapperKinds()[1].wrap(t, dir+"/static/tool", pathOf(), "false")
		write(t, dir+"/last/tool", "#!/bin/sh\necho skipped", 0o755)
		for content, skipped := range map[string]bool{
			"#!/no/hermex launch\n":         true,
			"#!/no/hermex launch \t\r\nx":   true,
			"#!/no/hermex launch x launch":  true,
			"#!/no/hermex launched\n":       false,
			"#!/no/hermex\n# launch\n":      false,
			"# /no/hermex launch\n":         false,
			"\x7fELF, but short and broken": false,
		} {
			write(t, dir+"/first/tool", content, 0o755)
			if o := outcomeOf(boundedBash(t, dir, `"$@"`, start...)); skipped && o.stdout != "skipped\n" || !skipped && o.status != 126 {
				t.Errorf("%q: %+v", content, o)
			}
		}
	})
}

func TestAWrapperFindsAProgramThatIsInstalledLater(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		start := k.wrap(t, dir+"/own/tool", pathOf(dir+"/first", dir+"/own"), "tool")
		if o := outcomeOf(boundedBash(t, dir, `"$@"`, start...)); o.status != 127 {
			t.Errorf("before: %+v", o)
		}
		write(t, dir+"/first/tool", "#!/bin/sh\necho found", 0o644)
		if o := outcomeOf(boundedBash(t, dir, `"$@"`, start...)); o.status != 126 {
			t.Errorf("not executable: %+v", o)
		}
		if err := os.Chmod(dir+"/first/tool", 0o755); err != nil {
			t.Fatal(err)
		}
		if got := mustRun(t, boundedBash(t, dir, `"$@"`, start...)); got != "found\n" {
			t.Errorf("after: %q", got)
		}
	})
}
