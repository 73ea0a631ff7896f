package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

var (
	gitSeed      = flag.Uint64("git-seed", 1, "the seed of TestGitWithAndWithoutHermex")
	gitSequences = flag.Int("git-sequences", 0, "how many sequences it runs for each user; 0 is a few")
)

// history has branches that differ in an ordinary file, in each way in a protected one, and in a submodule.
const history = `git init -q lib; git -C lib commit -q --allow-empty -m one; git -C lib commit -q --allow-empty -m two
	git init -q up; cd up; mkdir .vscode; for f in a b .vscode/s .vscode/t .env.test; do seq 3 >$f; done; echo .env >.gitignore
	git submodule -q add ../lib; git add -A; git commit -qm first
	branch() { git checkout -qb $1 main; eval "$2"; git add -A; git commit -qm $1; }
	branch plain 'sed -i 1s/$/plain/ a .env.test'; branch new 'echo new >c; mkdir .claude; echo new >.claude/c'; branch edits 'sed -i 2s/$/edits/ b .vscode/s'
	branch adds 'echo adds >.vscode/n; echo adds >d'; branch removes 'git rm -q .vscode/t b'; branch module 'git -C lib checkout -q HEAD~'
	git checkout -q main; cd ..; git clone -q --recurse-submodules up start; cd start
	for b in plain new edits adds removes module; do git branch -q $b origin/$b; done; echo canary >.env`

var (
	gitCommands = strings.Split(`checkout -q %s|checkout -q %s|checkout -q %s|checkout -q -|stash -q|stash -qu|stash pop -q|rebase -q %s|rebase -q --autostash %s|`+
		`merge -q --no-edit %s|merge -q --no-edit --autostash %s|pull -q --no-rebase --no-edit origin %s|pull -q --rebase --autostash origin %s|cherry-pick %s|`+
		`clean -qfd|clean -qfdx|reset -q --hard|reset -q --hard %s|reset -q %s|commit -qam work|commit -qam work|add -A && git commit -qm work|`+
		`submodule -q update|rebase --abort|merge --abort`, "|")
	gitBranches = []string{"main", "plain", "plain", "new", "edits", "adds", "removes", "module"}
	editedFiles = []string{"a", "a", "b", "untracked", ".vscode/s", ".vscode/mine", ".envrc", ".env", ".env.test"}
)

// gitState prints the commits and the files, then a line, then the edits that the user can still get at.
const gitState = `git symbolic-ref -q HEAD || :; git rev-parse HEAD; git for-each-ref refs/heads; git stash list --format=%T; git ls-files -s; git -C lib rev-parse HEAD
	grep -r '' . --exclude=.git --exclude-dir=.git | sort; echo ---
	{ grep -rh '' . --exclude-dir=.git; git grep -h '' $(git rev-list --all; git stash list --format='%H %P'
		test ! -e .git/rebase-merge/onto || cat .git/rebase-merge/autostash; test ! -e .git/MERGE_HEAD || cat .git/MERGE_AUTOSTASH; echo $told); } 2>/dev/null | grep -o 'edit-[0-9]*' | sort -u`

// twoCopies makes the history, and returns where the copies will be.
func twoCopies(s *site, history string) (plain, behind site, sequences int, random *rand.Rand) {
	s.env = append(s.env, "GIT_AUTHOR_DATE=2020-01-01T00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00Z")
	s.sh(`git config --global protocol.file.allow always; ` + history)
	plain, behind = *s, *s
	plain.work, behind.work = s.work+"/plain", s.work+"/sealed"
	sequences = cmp.Or(*gitSequences, map[bool]int{false: 2, true: 4}[testkit.InCI()])
	if *gitSequences == 0 && testkit.Thorough() {
		sequences = 20
	}
	return plain, behind, sequences, rand.New(rand.NewPCG(*gitSeed, uint64(s.Name()[len(s.Name())-1])))
}

// Here git also tracks hooks and files that may hold keys. A tracked .env.test is not edited, since that hides it.
func TestGitWithAndWithoutPrivate(t *testing.T) {
	testkit.Need(t, "git")
	more := strings.NewReplacer("mkdir .vscode;", "mkdir .vscode hooks;", "in a b ", "in a b .envrc .npmrc hooks/README ", "edits/ b ", "edits/ b .envrc hooks/README ")
	commands := slices.DeleteFunc(slices.Clone(gitCommands), func(c string) bool { return strings.HasPrefix(c, "clean") || strings.HasPrefix(c, "submodule") })
	files := append(slices.DeleteFunc(slices.Clone(editedFiles), func(file string) bool { return file == ".env.test" }), ".npmrc", "hooks/README")
	eachSite(t, func(s *site) {
		plain, private, sequences, random := twoCopies(s, more.Replace(history)+"; git config core.hooksPath hooks")
		worked := 0
		for range (sequences + 1) / 2 {
			s.sh(`rm -rf plain sealed; cp -a start plain; cp -a start sealed`)
			var steps []string
			for step := range 7 {
				if random.IntN(2) == 0 {
					file := files[random.IntN(len(files))]
					steps = append(steps, "edit "+file)
					s.sh(fmt.Sprintf(`for d in plain sealed; do mkdir -p $d/.vscode; echo edit-%d >>$d/%s; done`, step, file))
				}
				script := "git " + strings.ReplaceAll(commands[random.IntN(len(commands))], "%s", gitBranches[random.IntN(len(gitBranches))])
				steps = append(steps, script)
				want, got := outcomeOf(plain.command("sh", "-c", script)), private.under("-p private --read-only ../up --allow GIT_*_DATE", script)
				wantState, gotState := outcomeOf(plain.command("sh", "-c", gitState)).stdout, outcomeOf(private.command("sh", "-c", gitState)).stdout
				if want.status != got.status || wantState != gotState {
					s.Fatalf("after %q\nwithout: %+v\n%s\nwith: %+v\n%s", steps, want, wantState, got, gotState)
				}
				if got.status == 0 {
					worked++
				}
			}
		}
		if worked < sequences {
			s.Error("that is no fair sample")
		}
	})
}

// The same edits and commands go to two copies of a repository. After a difference, both go on from hermex's.
func TestGitWithAndWithoutHermex(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		plain, sealed, sequences, random := twoCopies(s, history)
		same, named := 0, 0
		for range sequences {
			s.sh(`rm -rf plain sealed; cp -a start plain; cp -a start sealed`)
			var steps, edited []string
			told := ""
			for step := range 7 {
				if random.IntN(2) == 0 {
					file := editedFiles[random.IntN(len(editedFiles))]
					steps, edited = append(steps, "edit "+file), append(edited, file)
					s.sh(fmt.Sprintf(`for d in plain sealed; do mkdir -p $d/.vscode; echo edit-%d >>$d/%s; done`, step, file))
				}
				script := "git " + strings.ReplaceAll(gitCommands[random.IntN(len(gitCommands))], "%s", gitBranches[random.IntN(len(gitBranches))])
				steps = append(steps, script)
				want := outcomeOf(plain.command("sh", "-c", script))
				got := sealed.under("-p sealed --allow GIT_*_DATE", script)
				told += " " + strings.TrimPrefix(regexp.MustCompile(`stash apply \w+`).FindString(got.stderr), "stash apply")
				state := func(in site) (files string, edits []string) {
					files, rest, _ := strings.Cut(outcomeOf(in.command("sh", "-c", "told='"+told+"'; "+gitState)).stdout, "---\n")
					return files, strings.Fields(rest)
				}
				wantFiles, wantEdits := state(plain)
				gotFiles, gotEdits := state(sealed)
				fail := func(what string) {
					s.Fatalf("%s after %q\nwithout: %+v\n%s%q\nwith: %+v\n%s%q", what, steps, want, wantFiles, wantEdits, got, gotFiles, gotEdits)
				}
				if slices.ContainsFunc(wantEdits, func(edit string) bool { return !slices.Contains(gotEdits, edit) }) {
					fail("an edit is lost")
				}
				if wantFiles == gotFiles && (want.status == 0) == (got.status == 0) {
					same++
				} else if named++; !strings.Contains(got.stderr, "hermex: hint: ") {
					fail("a silent difference")
				} else {
					// The user commits the edits that hermex has warned of, or that warning would excuse every later difference.
					for _, file := range []string{".env.test", ".vscode/s"} {
						if slices.Contains(edited, file) {
							sealed.sh(`git commit -qm mine ` + file + ` || :`)
						}
					}
					s.sh(`rm -rf plain; cp -a sealed plain`)
				}
				// Only a reset leaves a protected file different from HEAD without an edit, and means to.
				if strings.Contains(script, "commit") && got.status == 0 && !strings.Contains(strings.Join(steps, ""), "reset") {
					for _, file := range strings.Fields(sealed.sh(`git diff-tree -r --name-only --no-commit-id HEAD -- .vscode .claude`)) {
						if !slices.Contains(edited, file) {
							fail("a commit undoes a change to " + file)
						}
					}
				}
			}
		}
		if s.Logf("%d commands did the same, and hermex named the difference for %d", same, named); same < named/2 || named == 0 {
			s.Error("that is no fair sample")
		}
	})
}
