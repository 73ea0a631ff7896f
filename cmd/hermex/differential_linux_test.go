package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A scenario is a caller's script, in which $RUN stands in front of the program under test.
type scenario struct {
	name, script string
	want         string // its output without hermex
	// differs names the ways in which the result is another, by the heading that docs/reference/processes.md has for that.
	differs map[string][]string
}

var (
	everyWay   = []string{"in place", "supervised", "scratch home", "shielded", "script", "supervised script", "static", "Command", "Run", "transparent"}
	library    = []string{"Command", "Run"}
	supervised = []string{"supervised", "scratch home", "supervised script", "Run"}
)

// until waits for a file, for ten seconds at most.
const until = `until_() { for i in $(seq 200); do test -e "$1" && return; sleep 0.05; done; false; }; `

var scenarios = []scenario{
	{
		name:   "process substitution for output",
		script: `$RUN bash -c 'seq 200000 | tee >(gzip -n >o.gz) >/dev/null' 2>&1 | cat; zcat o.gz | tail -1`, want: "200000\n",
	}, {
		name:   "process substitution for input",
		script: `$RUN diff <(echo a) <(echo b); echo $?`, want: "1c1\n< a\n---\n> b\n1\n",
		differs: map[string][]string{"A descriptor that an argument names": append(library, "shielded")},
	}, {
		name:   "a descriptor in an option",
		script: `$RUN sh -c 'cat <&$2' sh --passphrase-fd 5 5<<<sesame`, want: "sesame\n",
		differs: map[string][]string{"A descriptor that an argument names": append(library, "shielded")},
	}, {
		name:   "a descriptor that nothing names",
		script: `$RUN sh -c 'echo logged >&5' 5>log; cat log`, want: "logged\n",
		differs: map[string][]string{"A descriptor that nothing names": everyWay[:len(everyWay)-1]},
	}, {
		name:   "a lock",
		script: `flock -F lock $RUN sh -c 'flock -n lock echo free || echo held'; flock -n lock echo released`, want: "held\nreleased\n",
		differs: map[string][]string{"A lock behind the shield": {"shielded"}},
	}, {
		name:   "a pipeline",
		script: `seq 100000 | $RUN sort -rn | $RUN head -1; $RUN yes | head -1; echo ${PIPESTATUS[@]}; yes | $RUN head -1; echo ${PIPESTATUS[@]}`,
		want:   "100000\ny\n141 0\ny\n141 0\n",
	}, {
		name:   "a reader that waits for the end of the output",
		script: `$RUN sh -c '` + until + `echo last; exec >&-; until_ seen; echo $? >result' | { cat; touch seen; }; cat result`, want: "last\n0\n",
		differs: map[string][]string{"The end of a pipe": library},
	}, {
		name:   "input that is shared with the caller",
		script: `seq 3 >lines; { $RUN sh -c 'read first; echo $first'; cat; } <lines`, want: "1\n2\n3\n",
	}, {
		name: "job control",
		script: until + `set -m; $RUN sh -c 'touch up; read line <gate; echo $line' & until_ up; kill -TSTP %1; wait %1; echo $?
			kill -CONT %1; echo on >gate; while wait $!; status=$?; test $status = 148; do :; done; echo $status`,
		want: "148\non\n0\n",
	}, {
		name:   "a job that is killed",
		script: until + `set -m; $RUN sh -c 'touch up; exec sleep 999' & until_ up; kill %1; wait $!; echo $?`, want: "143\n",
	}, {
		name: "make -j",
		script: `printf 'all:\n\t+@$(RUN) make -s a b\na:\n\t@timeout 10 sh -c "echo parallel >gate"\nb:\n\t@timeout 10 cat gate\n' >Makefile
			make -s -j4; echo $?`,
		want:    "parallel\n0\n",
		differs: map[string][]string{"A descriptor that a variable announces": {"Command"}},
	}, {
		name: "a daemon",
		script: `$RUN sh -c '` + until + `setsid sh -c "touch up; exec timeout 20 cat gate" >served 2>&1 & until_ up'; echo $?
			timeout 3 sh -c 'echo request >gate' && until test -s served; do sleep 0.01; done; cat served`,
		want:    "0\nrequest\n",
		differs: map[string][]string{"What the child leaves running": supervised},
	}, {
		name:   "a failing child",
		script: `$RUN sh -c 'echo partial; echo why >&2; exit 3' 2>&1; echo $?; $RUN sh -c 'kill -TERM $$'; echo $?`, want: "partial\nwhy\n3\n143\n",
	}, {
		name:   "what a process inherits",
		script: `umask 027; ulimit -Sn 200; mkdir sub; cd sub; nohup nice -n 3 $RUN sh -c 'umask; ulimit -Sn; nice; echo ${PWD##*/}; kill -HUP $$; echo alive'`,
		want:   "0027\n200\n3\nsub\nalive\n",
	}, {
		name:   "an ignored signal",
		script: `trap '' USR1; $RUN sh -c 'kill -USR1 $$; echo alive'; :`, want: "alive\n",
		differs: map[string][]string{"Ignored and blocked signals": slices.DeleteFunc(slices.Clone(everyWay), func(w string) bool { return w == "static" })},
	},
}

// prefixes returns what $RUN is in each way. All give the child the same environment as the first.
func prefixes(t *testing.T) map[string]string {
	dir := t.TempDir()
	const allow = " --allow MAKEFLAGS"
	for name, flags := range map[string][]string{"script": nil, "supervised": {"--timeout", "1m"}, "static": {"--static"}} {
		mustRun(t, command("hermex", slices.Concat([]string{"wrap", "-o", dir + "/" + name, "--allow", "MAKEFLAGS", "--set", "PATH=" + testkit.Path}, flags, []string{"env"})...))
	}
	return map[string]string{
		"":                  "env LC_ALL=C",
		"in place":          "hermex run" + allow,
		"supervised":        "hermex run --timeout 1m" + allow,
		"scratch home":      "hermex run --home scratch" + allow,
		"shielded":          "hermex run --shield required" + allow,
		"transparent":       "hermex run --timeout 1m --keep-fd all --leftovers keep" + allow,
		"script":            dir + "/script",
		"supervised script": dir + "/supervised",
		"static":            dir + "/static",
		"Command":           "child Command",
		"Run":               "child Run",
	}
}

// result is the output, the status and the files.
func (s scenario) result(t *testing.T, prefix string) string {
	dir := t.TempDir()
	cmd := command("bash", "-c", "mkfifo gate; "+s.script)
	cmd.Dir, cmd.Env = dir, []string{madeUpEnviron()[0], "RUN=" + prefix}
	o := outcomeOf(cmd)
	all := o.stdout + strings.Repeat("!", o.status)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var content []byte
			content, err = os.ReadFile(path)
			all += "\x00" + strings.TrimPrefix(path, dir) + "\x00" + string(content)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return all
}

// TestScriptsBehaveAsWithoutHermex also fails for a listed difference that is none.
func TestScriptsBehaveAsWithoutHermex(t *testing.T) {
	needLandlock(t)
	for _, tool := range []string{"bash", "make", "flock", "gzip", "diff", "timeout"} {
		testkit.Need(t, tool)
	}
	page, err := os.ReadFile("../../docs/reference/processes.md")
	if err != nil {
		t.Fatal(err)
	}
	ways := prefixes(t)
	var group sync.WaitGroup // not t.Parallel, which runs two at a time: most of this waits
	for _, s := range scenarios {
		var other []string
		for heading, listed := range s.differs {
			if other = append(other, listed...); !strings.Contains(string(page), "## "+heading+"\n") {
				t.Errorf("docs/reference/processes.md does not list %q", heading)
			}
		}
		group.Go(func() {
			bare := s.result(t, ways[""])
			if output, _, _ := strings.Cut(bare, "\x00"); output != s.want {
				t.Errorf("%s, without hermex: %q", s.name, output)
			}
			for _, name := range everyWay {
				compare := func() {
					if got := s.result(t, ways[name]); (got != bare) != slices.Contains(other, name) {
						t.Errorf("%s, %s:\n got %.200q\nbare %.200q", s.name, name, got, bare)
					}
				}
				if slices.Contains(other, name) { // a difference often shows as a wait that runs out
					group.Go(compare)
				} else {
					compare()
				}
			}
		})
	}
	group.Wait()
}
