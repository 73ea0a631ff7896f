package main

import (
	"os"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A storedService is app.service, with the drop-in that a release wrote for it.
type storedService struct {
	storedFolder
	profile, dropIn string
}

func newStoredService(t *testing.T, r testkit.Release, profile string) storedService {
	s := storedService{storedFolder: newStoredFolder(t), profile: profile}
	write(t, s.path("units/app.service"), readReleased(t, "app.service"), 0o644)
	s.dropIn = s.unit(t, r.Build(t, bin, "hermex"))
	return s
}

func (s storedService) unit(t *testing.T, hermex string) string {
	t.Helper()
	return mustRun(t, s.command(hermex, "unit", "--launcher", bin+"/hermex", "--unit-path", s.path("units"), "--search-path", "/bin",
		"-m", "service.toml", "-p", s.profile, "--allow", "MODE", "app"))
}

// values leaves out the empty one, which only resets the setting.
func (s storedService) values(t *testing.T, key string) (values []string) {
	t.Helper()
	for line := range strings.SplitSeq(s.dropIn, "\n") {
		if value, found := strings.CutPrefix(line, key+"="); found && value != "" {
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		t.Fatalf("no %s in\n%s", key, s.dropIn)
	}
	return values
}

// load does systemd's part of LoadCredential=. The originals then change, so that a child shows which it got.
func (s storedService) load(t *testing.T) {
	for _, value := range s.values(t, "LoadCredential") {
		name, file, _ := strings.Cut(value, ":")
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		write(t, s.path("credentials/"+name), string(content), 0o400)
		write(t, file, "LATER=original\n", 0o600)
	}
}

// wantStep starts an Exec line, none of whose words has quotes, with some of what systemd would set.
func (s storedService) wantStep(t *testing.T, key string, c storedCase) {
	t.Helper()
	c.caller = "CREDENTIALS_DIRECTORY=$WORK/credentials MODE=fast STATE_DIRECTORY=/state NOTIFY_SOCKET=$WORK/notify SERVICE_RESULT=success " + c.caller
	s.wantChild(t, c, strings.Fields(strings.TrimPrefix(s.values(t, key)[0], "-"))...)
}

func TestReleasedDropIns(t *testing.T) {
	t.Parallel()
	const (
		folder = "CREDENTIALS_DIRECTORY=$WORK/credentials|"
		common = "LC_ALL=C|MODE=fast|NOTIFY_SOCKET=$WORK/notify|" + storedPath + "|SERVICE_RESULT=success|STATE_DIRECTORY=/state|TMPDIR=$WORK"
		loaded = folder + "LATER=home|" + common + "|TOKEN=made-up-home-key"
		name   = "kill -PIPE $$; echo $0"
	)
	testkit.EachRelease(t, 1, func(t *testing.T, r testkit.Release) {
		t.Run("with credentials", func(t *testing.T) {
			s := newStoredService(t, r, "app")
			s.load(t)
			for key, argv0 := range map[string]string{"ExecStartPre": "preparer", "ExecStart": "sh", "ExecReload": "/bin/sh", "ExecStopPost": "/bin/sh"} {
				s.wantStep(t, key, storedCase{env: loaded, probe: name, want: argv0 + "\n"})
			}
		})
		t.Run("without credentials", func(t *testing.T) {
			s := newStoredService(t, r, "app")
			s.wantStep(t, "ExecStopPost", storedCase{env: loaded}) // it may read the files itself
			if err := os.RemoveAll(s.path("home")); err != nil {
				t.Fatal(err)
			}
			s.wantStep(t, "ExecStopPost", storedCase{env: folder + common})
			if o := outcomeOf(s.command(append(strings.Fields(s.values(t, "ExecStart")[0]), ":")...)); o.status != 125 {
				t.Errorf("ExecStart ran without its secret: %+v", o)
			}
		})
		t.Run("with paths", func(t *testing.T) {
			needNamespaces(t)
			s := newStoredService(t, r, "hiding")
			s.load(t)
			s.wantStep(t, "ExecStart", storedCase{env: loaded, probe: "grep -ls '=\\|made-up' .env app.env home/key home/app.env credentials/*; :", want: "app.env\n"})
		})
		// Under another name, only its marks show whose it is.
		for _, file := range []string{"zz-hermex.conf", "override.conf"} {
			t.Run("replaced as "+file, func(t *testing.T) {
				s := newStoredService(t, r, "app")
				s.profile = "strict"
				fresh := s.unit(t, "hermex")
				write(t, s.path("units/app.service.d/"+file), s.dropIn, 0o644)
				if again := s.unit(t, "hermex"); again != fresh {
					t.Errorf("on top of\n%s\nhermex unit writes\n%s\nwant\n%s", s.dropIn, again, fresh)
				}
			})
		}
	})
}
