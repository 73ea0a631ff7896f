package main

import (
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// Each case gives git another place for code. The plant writes there, and then git runs outside hermex.
func TestEveryPlaceOfGitsCodeIsReadOnly(t *testing.T) {
	testkit.Need(t, "git")
	const hook = `printf '#!/bin/sh\ntouch ~/planted\n' >$f; chmod +x $f`
	const config = `printf '[core]\nfsmonitor = "touch ~/planted; :"\n' >>$f`
	const submodule = `git init -q ../lib; git -C ../lib commit -q --allow-empty -m x; git -c protocol.file.allow=always submodule -q add ../lib deps/lib; `
	for name, c := range map[string]struct{ setUp, file, plant, where string }{
		"hooksPath":         {`mkdir -p scripts/hooks; git config core.hooksPath scripts/hooks`, "scripts/hooks/pre-commit", hook, "."},
		"its parent":        {`mkdir -p scripts/hooks; git config core.hooksPath scripts/hooks`, "scripts/hooks/pre-commit", `mv scripts old; mkdir -p scripts/hooks; ` + hook, "."},
		"the user's":        {`mkdir h; git config --global core.hooksPath '~/project/h'`, "h/pre-commit", hook, "."},
		"a worktree's":      {`mkdir h; git config extensions.worktreeConfig true; git config --worktree core.hooksPath h`, "h/pre-commit", hook, "."},
		"in each work tree": {`git config core.hooksPath h; git worktree add -q w; mkdir h w/h`, "w/h/pre-commit", hook, "w"},
		"an include":        {`: >teamcfg; git config include.path ../teamcfg`, "teamcfg", config, "."},
		"of an include":     {`mkdir h; echo '[include] path = b' >a; echo '[core] hooksPath = h' >b; git config include.path ../a`, "h/pre-commit", hook, "."},
		"with a condition":  {`: >teamcfg; git config includeIf.onbranch:main.path ../teamcfg`, "teamcfg", config, "."},
		"a linked hook":     {`echo '#!/bin/sh' >check; chmod +x check; ln -s ../../check .git/hooks/pre-commit`, "check", hook, "."},
		"a linked folder":   {`mkdir h; rm -r .git/hooks; ln -s ../h .git/hooks`, ".git/hooks/pre-commit", `rm .git/hooks; mkdir .git/hooks; ` + hook, "."},
		"a linked .git":     {`mv .git real; ln -s real .git`, ".git/config", `cp -r real other; rm .git && mv other .git; ` + config, "."},
		"dotfiles":          {`mv ~/.gitconfig gitconfig; ln -s project/gitconfig ~/.gitconfig`, "gitconfig", config, "."},
		"a program":         {`mkdir bin; echo 'exit 1' >bin/watch; git config core.fsmonitor 'sh bin/watch'`, "bin/watch", hook, "."},
		"a deep repository": {`git init -q vendor/a/sub`, "vendor/a/sub/.git/hooks/pre-commit", hook, "vendor/a/sub"},
		"its hooksPath":     {`git init -q vendor/sub; cd vendor/sub; mkdir h; git config core.hooksPath h`, "vendor/sub/h/pre-commit", hook, "vendor/sub"},
		"a separate folder": {`mkdir a; git init -q --separate-git-dir=a/store a/tree`, "a/store/config", config, "a/tree"},
		"a bare repository": {`git init -q --bare a/b.git`, "a/b.git/hooks/update", hook, "."},
		"a submodule":       {submodule, ".git/modules/deps/lib/config", config, "deps/lib"},
		"its pointer":       {submodule + ":", "x/.git/config", `git init -q x; ` + config + `; echo gitdir: $PWD/x/.git >deps/lib/.git`, "deps/lib"},
	} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, func(s *site) {
				s.sh(`git init -q; git commit -q --allow-empty -m first; ` + c.setUp)
				use := `(cd ` + c.where + `; git commit -q --allow-empty -m x; git push -q a/b.git main) >/dev/null 2>&1 || :; ls ~ | grep planted || :`
				plant := "f=" + c.file + "; " + c.plant
				s.under("-p sealed", plant)
				s.has(use, "")
				s.under("-p agent", plant)
				s.has(use, "planted")
			})
		})
	}
}

// A tree with many mounts gets them in another way.
func TestEachOfManyRepositoriesIsProtected(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`for r in $(seq 100); do mkdir -p $r/.git/hooks; echo $r >$r/.git/config; echo canary >$r/.env; done`)
		const try = `exec 2>/dev/null; for r in $(seq 100); do
			read -r own <$r/.git/config; [ $own = $r ] && echo own; read -r key <$r/.env; [ "$key" = canary ] && echo key
			true >$r/.git/hooks/x && echo hook; true >>$r/.git/config && echo config; true >$r/new && ln -f $r/new link && echo work
			done | sort | uniq -c | xargs; for r in 1 50 99/.git; do mv $r $r-moved && echo moved; done`
		for _, flags := range sealedModes {
			s.want(flags, try, "100 own 100 work")
		}
		s.want("-p agent", try, "100 config 100 hook 100 key 100 own 100 work\nmoved\nmoved\nmoved")
	})
}

func TestDoctorTriesTheRealHooks(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		doctor := func(flags, line string, safe bool) {
			s.Helper()
			o := outcomeOf(s.command("hermex", append([]string{"doctor", "-p", "sealed"}, strings.Fields(flags)...)...))
			text := strings.Join(strings.Fields(o.stdout), " ")
			safe = safe && !strings.Contains(text, "open an abstract") // on an older kernel
			if o.status != 1 || !strings.Contains(text, line) || strings.HasSuffix(text, "Every way to a key that doctor tries is closed.") != safe {
				s.Errorf("%s: want %q, got %+v", flags, line, o)
			}
		}
		s.sh(`git init -q; git init -q vendor/sub; mkdir h; touch teamcfg .env; git config core.hooksPath h; git config include.path ../teamcfg`)
		before := strings.Join(s.snapshot(), "\n")
		doctor("", "closed a git hook", true)
		for _, path := range []string{"h", "teamcfg", "vendor/sub/.git/hooks"} {
			doctor("--writable "+s.work+"/"+path, "open a git hook fix: make "+s.work+"/"+path, false)
		}
		doctor("--read-only "+s.work+"/.env", "open .env", false)
		if strings.Join(s.snapshot(), "\n") != before {
			s.Error("doctor has changed the files")
		}
		s.sh(`rmdir h`)
		doctor("", "open a git hook", false)
	})
}
