package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// These test what a step of a service needs of hermex when it runs.

func TestAStepMaySignalTheServiceAndNotReadIt(t *testing.T) {
	eachSite(t, func(s *site) {
		service := s.command("sleep", "600")
		if err := service.Start(); err != nil {
			s.Fatal(err)
		}
		defer func() { _, _ = service.Process.Kill(), service.Wait() }()
		script := fmt.Sprintf(`kill -0 %d && echo signal; cat /proc/%[1]d/environ >/dev/null && echo read; :`, service.Process.Pid)
		s.want("", script, "signal\nread")
		for _, flags := range []string{"--may-signal --hide /srv", "--may-signal --shield required --timeout 1m", "-p sealed --may-signal", "-p service --hide /srv"} {
			s.want(flags, script, "signal")
		}
		if closed := s.under("--shield required", script).stdout; closed != "" {
			s.Skip("before Linux 6.12 the shield lets every signal out")
		}
		s.want("-p service -p sealed", script, "")
	})
}

func TestNotificationsArriveFromAnyClient(t *testing.T) {
	python := testkit.Need(t, "/usr/bin/python3")
	// As OpenSSH does, this client pads the address.
	const client = `import os, socket; a = os.environ["NOTIFY_SOCKET"].replace("@", "\0")
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", a.ljust(108, "\0") if a[0] == "\0" else a); print(a, flush=True); input()`
	eachSite(t, func(s *site) {
		manager, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: s.work + "/n"})
		if err == nil {
			defer manager.Close()
			err = os.Chmod(s.work+"/n", 0o777)
		}
		if err != nil {
			s.Fatal(err)
		}
		for _, flags := range []string{"--redact", "-p sealed", "--redact --hide /run --hide /tmp/hermex-*"} {
			cmd := s.command("hermex", append(strings.Fields("run -p systemd "+flags), python, "-c", client)...)
			var out strings.Builder
			cmd.Env, cmd.Stdout = append(cmd.Env, "NOTIFY_SOCKET="+s.work+"/n"), &out
			in, _ := cmd.StdinPipe()
			if err := cmd.Start(); err != nil {
				s.Fatal(err)
			}
			message := make([]byte, 64)
			_ = manager.SetDeadline(time.Now().Add(time.Minute))
			n, _ := manager.Read(message)
			fmt.Fprintln(in)
			err := cmd.Wait()
			if _, left := os.Stat(strings.TrimSpace(out.String())); string(message[:n]) != "READY=1" || err != nil || left == nil {
				s.Errorf("%s: %q from %q: %v", flags, message[:n], out.String(), err)
			}
		}
	})
}

func TestServicePassesWhatItsEnvFilesDeclare(t *testing.T) {
	eachUser(t, func(t *testing.T, dir string, as func(*exec.Cmd) *exec.Cmd) {
		try := func(want string, files ...string) {
			t.Helper()
			args := []string{"run", "-p", "service", "--deny", "DENIED", "--path", "/usr/bin"}
			for _, file := range files {
				args = append(args, "--allow-from", file)
			}
			cmd := as(command("hermex", append(args, "env")...))
			cmd.Env = strings.Fields("LANG=de_DE.UTF-8 DB_PASSWORD=x DENIED=x OTHER=x")
			if got := strings.Join(strings.Fields(mustRun(t, cmd)), " "); got != want+" PATH=/usr/bin" {
				t.Errorf("%q: %s", files, got)
			}
		}
		const locale = "LANG=de_DE.UTF-8"
		try(locale, dir+"/a.env", dir+"/*.env")
		write(t, dir+"/a.env", "DB_PASSWORD='x\nOTHER=x'\nDENIED=x\n*=x\n", 0o644)
		try("DB_PASSWORD=x "+locale, dir+"/a.env")
		try("DB_PASSWORD=x "+locale, dir+"/*.env")
		try("DB_PASSWORD=x "+locale+" OTHER=x", "all")
		if err := os.Chmod(dir+"/a.env", 0); err != nil {
			t.Fatal(err)
		}
		if as(command("cat", dir+"/a.env")).Run() != nil {
			try("DB_PASSWORD=x "+locale+" OTHER=x", dir+"/a.env")
		}
	})
}

func TestAStepWhoseSourceIsSpoiled(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`echo 'A="canary' >bad.env; echo key >key; mkdir credentials; printf ` + cli.NotLoaded + ` >credentials/` + cli.CredentialFor(s.work+"/absent"))
		s.env = append(s.env, "CREDENTIALS_DIRECTORY="+s.work+"/credentials")
		const script = `echo ran $API_KEY $(cat bad.env key)`
		for _, source := range []string{"--env-file bad.env", "--secret A=file:absent --hide bad.env"} {
			flags := "--via-credentials --hide key " + source
			s.refused(flags, 125)
			s.want(flags+" --optional-credentials", script, "ran")
			if o := s.want(flags+" --or-unwrapped", script, `ran canary A="canary key`); !strings.Contains(o.stderr, "so it runs unwrapped") {
				s.Errorf("%+v", o)
			}
		}
		s.want("--hide key --or-unwrapped", `echo $API_KEY $(cat key); exit 125`, "")
	})
}
