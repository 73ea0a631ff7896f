package wrapper_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/wrappertest"
)

func TestOutputIsWholeOrAnError(t *testing.T) {
	line := strings.Repeat("x", 67)
	w, req, want := open(t, nil), wrapper.Request{Sh: "yes " + line + " | head -n 30000"}, strings.Repeat(line+"\n", 30000)
	for _, req.OutputLimit = range []int{0, len(want)} {
		if out, err := w.Output(t.Context(), req); string(out) != want || err != nil {
			t.Errorf("limit %d: %d bytes, %v", req.OutputLimit, len(out), err)
		}
	}
	req.OutputLimit = len(want) - 1
	out, err := w.Output(t.Context(), req)
	if wantError(t, err, 125, "1 bytes over the limit"); out != nil || !errors.Is(err, wrapper.ErrOutputCut) {
		t.Errorf("past the limit: %d bytes, %v", len(out), err)
	}
	var exit *wrapper.ExitError
	if out, err := w.Output(t.Context(), wrapper.Request{Sh: "echo so far; echo why >&2; exit 3"}); string(out) != "so far\n" || !errors.As(err, &exit) || exit.Stderr != "why" {
		t.Errorf("a failure: %q, %v", out, err)
	}
	_, err = w.Output(t.Context(), wrapper.Request{Sh: "true", Stdout: new(bytes.Buffer)})
	wantError(t, err, 125, "has a Stdout")
}

func TestOutputThatHermexHasCutShortOrDamagedIsAnError(t *testing.T) {
	const cut, lingers = "had not closed the output", "echo a; sleep 2"
	for _, c := range []struct {
		keys         keys
		script, want string
	}{
		{keys{"kill_after": "10ms"}, lingers + " &", cut},
		{keys{"leftovers": "keep"}, lingers + " &", cut},
		{keys{"kill_after": "500ms"}, lingers + " >/dev/null &", ""},
		{keys{"leftovers": "keep"}, "echo a; exec >&-; sleep 2 &", ""},
		{keys{"leftovers": "wait"}, "echo a &", ""},
		{keys{"redact": true}, `printf '\0'; cat`, "damaged"},
		{keys{"redact": true}, `echo a; exec >&2; printf '\0'; cat`, ""},
	} {
		out, err := open(t, c.keys).Output(t.Context(), wrapper.Request{Sh: c.script, Secret: wrapper.NewSecret([]byte("made-up-passphrase"))})
		if c.want != "" {
			wantError(t, err, 125, c.want)
		} else if string(out) != "a\n" || err != nil {
			t.Errorf("%v, %s: %q, %v", c.keys, c.script, out, err)
		}
		if errors.Is(err, wrapper.ErrOutputCut) != (c.want == cut) {
			t.Errorf("%v, %s: %v", c.keys, c.script, err)
		}
	}
}

func TestAFailureHasTheLastLinesOfStderrAndNoSecret(t *testing.T) {
	w := open(t, keys{"secrets": sources{"KEY": {File: write(t, t.TempDir()+"/key", "canary-of-the-profile\n")}}, "set": keys{"A_TOKEN": "canary-of-set"}, "settable": []string{"B_TOKEN", "C_PASSWORD"}})
	for script, want := range map[string]string{
		`seq 9`:                                    "5; 6; 7; 8; 9",
		`printf '10%%\r99%%\r\n\n\033[1mno'`:       "10%; 99%; [1mno",
		`echo "$KEY $A_TOKEN"`:                     "[redacted:KEY] [redacted:A_TOKEN]",
		`printf %s "$KEY" | base64`:                "[redacted:KEY]",
		`echo "$(cat) $(cat /dev/fd/3)"`:           "[redacted:stdin] [redacted:/dev/fd/3]",
		`echo "$B_TOKEN $C_PASSWORD"`:              "[redacted:B_TOKEN] [redacted:C_PASSWORD]",
		`tail -n 1 /dev/fd/4; head -n 1 /dev/fd/4`: "[redacted:/dev/fd/4]; [redacted:/dev/fd/4]",
		`echo 0; printf '%02000d' 1`:               strings.Repeat("0", 999) + "1",
		// The kept half starts inside the secret.
		`head -c 5000 /dev/zero; echo "$KEY"; printf '%02040d' 0 | tr 0 '\n'`: "",
	} {
		req := wrapper.Request{
			Sh: "exec >&2; " + script + "; exit 3", OutputLimit: 4096,
			Secret: wrapper.NewSecret([]byte("1234\n")), SecretFiles: []*wrapper.Secret{wrapper.NewSecret([]byte("second")), wrapper.NewSecret([]byte("98765\nhunter2\n"))},
			Env: map[string]string{"B_TOKEN": "token-of-the-request", "C_PASSWORD": "short1"},
		}
		if got := run(t, w, req).Err().Error(); got != strings.TrimSuffix("sh: exit status 3: "+want, ": ") {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestSecretFiles(t *testing.T) {
	secrets := func(texts ...string) (list []*wrapper.Secret) {
		for _, text := range texts {
			list = append(list, wrapper.NewSecret([]byte(text)))
		}
		return list
	}
	req := wrapper.Request{Sh: "cat - /dev/fd/3 /dev/fd/4 /dev/fd/3; echo >/dev/fd/3; cat <&3; ls /proc/$$/fd; :", Secret: secrets("in.")[0], SecretFiles: secrets("one\x00", "two\n")}
	for _, profile := range []string{"strict", "agent"} {
		if result := run(t, open(t, nil, profile), req); string(result.Stdout) != "in.one\x00two\none\x00one\x000\n1\n2\n3\n4\n" {
			t.Errorf("%s: %q", profile, result.Stdout)
		}
	}
	if result := run(t, open(t, keys{"redact": true}), wrapper.Request{Sh: "cat /dev/fd/3", SecretFiles: secrets("canary-in-a-file")}); string(result.Stdout) != "[redacted:/dev/fd/3]" {
		t.Errorf("redacted: %q", result.Stdout)
	}
	for want, req := range map[string]wrapper.Request{
		"holds the secret": {Sh: "echo canary", SecretFiles: secrets("canary")},
		"is nil":           {Sh: "true", SecretFiles: []*wrapper.Secret{nil}},
		"wiped":            {Sh: "true", SecretFiles: []*wrapper.Secret{{}}},
		"limit of 64":      {Sh: "true", SecretFiles: secrets(make([]string, 65)...)},
		"another Runner":   {Sh: "true", SecretFiles: secrets("a"), Runner: runnerFunc(byOSExec)},
	} {
		_, err := open(t, nil).Run(t.Context(), req)
		wantError(t, err, 125, want)
	}
	fd := inherit(t, "kept", 3)
	_, err := open(t, keys{"keep_fd": []int{fd}}).Run(t.Context(), wrapper.Request{Sh: "true", SecretFiles: slices.Repeat(secrets("made-up"), fd-2)})
	wantError(t, err, 125, "takes its place")
	_, err = open(t, nil).ExplainExec(wrapper.Request{Sh: "true", SecretFiles: secrets("a")})
	wantError(t, err, 125, "no SecretFiles")

	fake := wrappertest.New(t)
	fake.On("cryptsetup")
	if run(t, fake.Attach(nil), wrapper.Request{Argv: []string{"cryptsetup"}, SecretFiles: secrets("one", "two")}); strings.Join(fake.Launches()[0].SecretFiles, " ") != "one two" {
		t.Errorf("the fake has %+v", fake.Launches())
	}
}

func TestASecondPassphraseForCryptsetup(t *testing.T) {
	t.Setenv("PATH", hostPath+":/usr/sbin:/sbin")
	cryptsetup, disk := need(t, "cryptsetup"), write(t, t.TempDir()+"/disk", "")
	if err := os.Truncate(disk, 20<<20); err != nil {
		t.Fatal(err)
	}
	old, added := wrapper.NewSecret([]byte("old canary")), wrapper.NewSecret([]byte("new canary"))
	try := func(key *wrapper.Secret, args string, files ...*wrapper.Secret) error {
		argv := append([]string{cryptsetup, "--disable-locks", "--key-file=-"}, strings.Fields(strings.ReplaceAll(args, "DISK", disk))...)
		_, err := open(t, nil).Output(t.Context(), wrapper.Request{Argv: argv, Secret: key, SecretFiles: files, Timeout: time.Minute})
		return err
	}
	const quick, unlock = "--pbkdf pbkdf2 --pbkdf-force-iterations 1000 ", "open --test-passphrase DISK"
	if err := try(old, quick+"luksFormat -q DISK"); err != nil {
		t.Fatal(err)
	}
	if err := try(added, unlock); err == nil || !strings.HasSuffix(err.Error(), "exit status 2: No key available with this passphrase.") {
		t.Errorf("before it is added: %v", err)
	}
	if err := errors.Join(try(old, quick+"luksAddKey DISK /dev/fd/3", added), try(added, unlock), try(old, unlock)); err != nil {
		t.Error(err)
	}
}
