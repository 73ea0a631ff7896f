package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// put writes a file as the site's user.
func (s *site) put(file, text string) {
	s.Helper()
	cmd := s.command("sh", "-ec", `mkdir -p "$(dirname "$0")"; cat >"$0"`, file)
	cmd.Stdin = strings.NewReader(text)
	mustRun(s.T, cmd)
}

// prints runs a script outside hermex, whose two streams have to hold each text and no canary.
func (s *site) prints(script string, texts ...string) {
	s.Helper()
	o := outcomeOf(s.command("sh", "-c", script+"; echo status $?"))
	for _, text := range texts {
		if all := o.stdout + o.stderr; !strings.Contains(all, text) || strings.Contains(all, "canary") || strings.ContainsAny(all, "\x1b\r\u202e") {
			s.Errorf("%s: want %q, got %+v", script, text, o)
		}
	}
}

const ownManifest = "../.config/hermex/manifest.toml"

func settingFrom(name, from string) string {
	return fmt.Sprintf("[profiles.%s]\nset.FROM = '%s'\n", name, from)
}

func TestAProjectCountsOnlyAsItWasTrusted(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put("hermex.toml", "include = ['conf/more.toml']\n[profiles.dev]\nuse = ['more']\n")
		s.put("conf/more.toml", settingFrom("more", "project"))
		s.refused("-p dev", 125, "hermex.toml is not trusted", "hermex trust "+s.work+"\n")
		s.prints("hermex check", "warning: "+s.work+"/hermex.toml is not trusted", "hermex.toml: ok", "status 0")
		s.prints("hermex profiles", "conf/more.toml, which needs `hermex trust`")
		s.prints("hermex trust", "It includes "+s.work+"/conf/more.toml", "is trusted until it changes", "status 0")
		s.want("-p dev", "echo $FROM", "project")
		s.want("", "echo $FROM", "")

		s.sh("cp -r . ../copy")
		s.refused("-p dev --dir ../copy", 125, "copy/hermex.toml is not trusted")
		s.refused("-p dev --dir conf", 125, "unknown profile")
		s.sh("mkdir .git; ln -s project ../link")
		s.want("-p dev --dir ../link/conf", "echo $FROM", "project")
		s.refused("-p dew", 125, `did you mean "dev"`)

		for _, file := range []string{"conf/more.toml", "hermex.toml"} {
			s.sh("echo >>" + file)
			s.refused("-p dev", 125, "hermex: "+s.work+"/"+file, "has changed since", "hermex trust")
			s.sh("hermex trust conf")
			s.want("-p dev", "echo $FROM", "project")
		}
		s.prints("hermex trust misspelt", "is not a folder", "status 125")
		s.prints("XDG_STATE_HOME=$HOME/state hermex run -p dev true", "is not trusted")
		s.prints("mv hermex.toml away; hermex trust --revoke; mv away hermex.toml", "no longer trusted")
		s.refused("-p dev", 125, "is not trusted")
	})
}

func TestTheOrderOfTheSearch(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put(ownManifest, settingFrom("mine", "user")+settingFrom("both", "user")+settingFrom("default", "user"))
		s.put("m.toml", settingFrom("both", "flag"))
		s.want("-p both", "echo $FROM", "user")
		s.want("", "echo $FROM", "")
		s.prints("XDG_CONFIG_HOME=$HOME/other hermex run -p mine true", "unknown profile")

		for _, broken := range []string{"[", "include = ['/dev/null']", "[profiles.sealed]"} {
			s.put("hermex.toml", broken)
			s.want("-p mine", "echo $FROM", "user")
			s.refused("-p other", 125, "hermex.toml: line 1")
		}
		s.sh("rm hermex.toml; mkfifo hermex.toml")
		s.want("-p mine", "echo $FROM", "user")
		s.sh("rm hermex.toml")
		s.put("hermex.toml", settingFrom("both", "project"))
		s.want("-p mine", "echo $FROM", "user")
		s.refused("-p both", 125, "is not trusted")
		s.want("-m m.toml -p both", "echo $FROM", "flag")
		s.sh("hermex trust")
		s.want("-p both", "echo $FROM", "project")

		s.put(ownManifest, "[profiles.sealed]\n[profiles.mine]")
		s.refused("-p mine", 125, "cannot redefine a built-in profile")
		s.want("-p tz -p both", "echo $FROM", "project")
	})
}

func TestAFoundManifestStandsAlone(t *testing.T) {
	eachSite(t, func(s *site) {
		const own = "path = ['/%[1]s', '/usr/bin', '/bin']\n[profiles.base]\nset.FROM = '%[1]s'\n[profiles.%[1]s]\nuse = ['base']\n" +
			"secrets.KEY_%[1]s = { command = ['printenv', 'FROM'], profile = 'base' }\nsecrets.PLAIN = { command = ['sh', '-c', 'echo x$FROM'] }\n"
		s.put(ownManifest, fmt.Sprintf(own, "user"))
		s.put("hermex.toml", fmt.Sprintf(own, "project"))
		s.put("m.toml", settingFrom("base", "flag")+settingFrom("keyring", "flag"))
		s.sh("hermex trust")
		const script = "echo $FROM $KEY_user $KEY_project $PLAIN $PATH"
		s.want("-m m.toml -p user", script, "user user x /user:/usr/bin:/bin")
		s.want("-m m.toml -p user -p project", script, "project user project x /project:/usr/bin:/bin:/user")
		s.has("hermex wrap -p project -o w sh -c '"+script+"'; rm hermex.toml; ./w", "project project x /project:/usr/bin:/bin")
	})
}

func TestEachCommandFindsTheProject(t *testing.T) {
	if err := buildOthers(); err != nil {
		t.Fatal(err)
	}
	eachSite(t, func(s *site) {
		s.put("hermex.toml", "include = ['~/more.toml']\n[profiles.dev]\nuse = ['sealed']\nallow = ['TZ']\n")
		s.put("../more.toml", "[profiles.more]")
		s.put(ownManifest, "[profiles.mine]")
		commands := map[string]string{
			"TZ=UTC hermex explain -p dev":                         "allow TZ (profile dev of the project)",
			"hermex profiles dev":                                  `"TZ"`,
			"hermex wrap -p dev -o w true":                         "status 0",
			"hermex learn -p dev true":                             "already works",
			"hermex doctor -p dev -p mine":                         "dev+mine",
			"cd /; hermex-mcp -p dev --dir '~/project' </dev/null": "profile=dev",
		}
		for script := range commands {
			s.prints(script, "is not trusted", "status 125")
		}
		s.sh("hermex trust")
		for script, want := range commands {
			s.prints(script, want)
		}
		s.prints("hermex __complete run -p ''", "dev\nmore\nmine\n")
		s.prints("hermex check", "hermex.toml: ok\n", "manifest.toml: ok\n")
		s.put("app.service", "[Service]\nExecStart=/bin/true\n")
		s.prints("hermex unit -p mine ./app.service", "unknown profile", "unless -m names that file")
	})
}

func TestServicesTakeIncludesFromTheirOwnSystem(t *testing.T) {
	t.Parallel()
	m := newImage(t)
	m.put("/etc/hermex/manifest.toml", "include = ['app.toml']")
	m.put("/opt/app.toml", "include = ['/opt/web.toml']\n[services]\napp = 'web'")
	m.put("/opt/web.toml", "[profiles.web]\nuse = ['service']")
	if err := os.Symlink("/opt/app.toml", m.root+"/etc/hermex/app.toml"); err != nil {
		t.Fatal(err)
	}
	if m.must("services", "apply"); len(m.generate()) != 1 {
		t.Error(m.generate())
	}
	m.put(units+"app.service", "[Service]\nInaccessiblePaths=/opt\nExecStart=app\n")
	if o := m.run("unit", "-p", "web", "app"); !strings.Contains(o.stderr, "hides /opt/web.toml") {
		t.Errorf("%+v", o)
	}
	m.put("/opt/web.toml", "")
	if o := m.run("services", "apply"); !strings.Contains(o.stderr, "line 3: services.app: unknown") || !strings.Contains(o.stderr, "unless -m") {
		t.Errorf("%+v", o)
	}
}

func TestRelativeSourcesStayInTheProject(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put("hermex.toml", "[profiles.dev]\nenv_file = ['dev.env']\nsecrets.KEY.file = 'keys/key'\n")
		s.sh("mkdir keys .git; echo A=a >real.env; ln -s real.env dev.env; echo made-up >keys/key; echo B=outside >../key; hermex trust")
		for _, flags := range []string{"-p dev --dir keys", "-m hermex.toml -p dev"} {
			s.want(flags, "echo $A $KEY", "a made-up")
		}
		s.sh("hermex check -m hermex.toml; mv keys old; ln -s .. keys")
		s.refused("-p dev", 125, "keys/key", "through a link")
		s.sh("rm keys; mv old keys; ln -sf ../key dev.env")
		s.refused("-m hermex.toml -p dev", 125, "dev.env", "through a link")
		s.put("hermex.toml", "[profiles.dev]\nenv_file = ['../key']")
		s.prints("hermex trust", "line 2: profiles.dev.env_file: a relative path leads out of the project")
	})
}

func TestFilesThatAnotherUserCanWrite(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put(ownManifest, "[profiles.mine]")
		s.put("hermex.toml", "include = ['more.toml']\n[profiles.dev]")
		s.put("m.toml", "include = ['more.toml']")
		s.put("more.toml", "")
		s.sh("hermex trust")
		record := strings.TrimSpace(s.sh("ls ~/.local/state/hermex/trusted/*"))
		for _, c := range [][2]string{{ownManifest, "-p mine"}, {"hermex.toml", "-p dev"}, {"more.toml", "-p dev"}, {"more.toml", "-m m.toml"}, {record, "-p dev"}} {
			file, flags := c[0], c[1]
			s.want(flags, "echo ran", "ran")
			s.sh("chmod o+w " + file)
			s.refused(flags, 125, "every user can write")
			s.sh("chmod 664 " + file)
			if s.sh("id -un") == s.sh("id -gn") {
				s.want(flags, "echo ran", "ran")
			} else {
				s.refused(flags, 125, "through its group")
			}
			if s.sh("id -u") == "0\n" {
				s.sh("chgrp 1 " + file)
				s.refused(flags, 125, "through its group")
				s.sh("chmod 644 " + file + "; chown 1 " + file)
				s.refused(flags, 125, "belongs to another user")
				s.sh("chown 0:0 " + file)
			}
			s.sh("chmod 644 " + file)
		}
	})
}

func TestAChildCannotChangeWhatDecidesLaterLaunches(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put("m.toml", "include = ['conf/m.toml']")
		s.put("hermex.toml", "include = ['conf/project.toml']\n[profiles.dev]")
		s.put("dotfiles/own.toml", "include = ['~/project/conf/own.toml']\n[profiles.mine]")
		s.sh("mkdir -p conf ~/.config/hermex; cd conf; touch m.toml project.toml own.toml; ln -s ~/project/dotfiles/own.toml ~/.config/hermex/manifest.toml")
		changed := func(files string) string {
			return "for f in " + files + "; do (true >>$f || { mv $f $f.old && mv $f.old $f; }) 2>/dev/null && echo open; done | wc -l"
		}
		const rules = "--hide /nowhere --allow HOME "
		s.want(rules, changed("hermex.toml"), "1")
		s.sh("hermex trust")
		always := "hermex.toml dotfiles/own.toml ~/.config/hermex/new ~/.local/state/hermex/trusted/new dotfiles ~/.config ~/.local/state"
		s.want("--allow HOME", changed(always), "7")
		s.want(rules+"--writable ~ --writable hermex.toml", changed(always), "0")
		s.want(rules, "hermex trust --revoke 2>/dev/null || echo refused", "refused")
		inUse := "m.toml conf/m.toml conf/project.toml conf/own.toml conf"
		s.want(rules, changed(inUse), "5")
		s.want(rules+"-m m.toml -p dev -p mine", changed(inUse), "0")
		s.want("-p sealed -m m.toml -p dev -p mine", changed(always+" "+inUse), "0")
		s.want("-p private -m m.toml -p dev -p mine", changed("hermex.toml dotfiles/own.toml "+inUse), "0")
	})
}

func TestTrustShowsGrantsAndNoValues(t *testing.T) {
	eachSite(t, func(s *site) {
		s.put("hermex.toml", `path = ["/opt/\u001b[2J"]
[profiles.dev]
use = ["inherit"]
redact = false
set = { TOKEN = "canary", "A\r\u202e" = 1 }
context.home = "canary"
secrets.KEY.command = ["sh", "-c", "true\nProfile harmless:"]
`)
		s.prints("hermex trust", `path = ["/opt/\x1b[2J"]`, `use = ["inherit"]`, "# inherit: ", "redact = false", `set.TOKEN = "(hidden)"`,
			`set."A\r\u202e"`, `"true\nProfile harmless:"]`, "runs as you")
		s.prints("hermex check", "status")
	})
}

func TestTrustAsksOnATerminal(t *testing.T) {
	t.Parallel()
	dir, term := t.TempDir(), newTerminal(t)
	write(t, dir+"/hermex.toml", "[profiles.dev]", 0o644)
	term.press(t, "export HOME="+dir+"; cd; hermex trust; hermex run -p dev true; echo first $?\n", `\[y/N\] `)
	term.press(t, "\n", "first 125")
	term.press(t, "hermex trust; hermex run -p dev true; echo second $?\n", `\[y/N\] `)
	term.press(t, "y\n", "second 0")
}
