package wrapper_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
)

func TestSecretIsRedacted(t *testing.T) {
	secret := wrapper.NewSecret([]byte("canary"))
	holder := struct {
		Pointer *wrapper.Secret
		Value   wrapper.Secret
		hidden  wrapper.Secret
	}{secret, *secret, *secret}
	var out bytes.Buffer
	for _, verb := range strings.Fields("%v %+v %#v %s %q %x %d") {
		fmt.Fprintf(&out, verb+verb+"\n", secret, holder)
	}
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "s", secret, "h", holder)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "s", secret, "h", holder)
	if err := json.NewEncoder(&out).Encode(holder); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if !strings.Contains(line, "[redacted]") || strings.Contains(line, "canary") || strings.Contains(line, "63616e") || strings.Contains(line, "99 97 110") {
			t.Error(line)
		}
	}
}

func TestSecretArrivesByteForByte(t *testing.T) {
	const limit = 8 << 20
	data := strings.Repeat("\x00\xff\r\n", limit/4)
	secret, err := wrapper.ReadSecret(write(t, filepath.Join(t.TempDir(), "key"), data))
	if err != nil {
		t.Fatal(err)
	}
	w := open(t, nil)
	// This child fills its output before it reads.
	if result := run(t, w, wrapper.Request{Sh: "head -c 1000000 /dev/zero >&2; cat", Secret: secret, OutputLimit: limit}); string(result.Stdout) != data {
		t.Errorf("%d bytes arrived", len(result.Stdout))
	}
	if result := run(t, w, wrapper.Request{Argv: []string{"true"}, Secret: secret}); result.Err() != nil {
		t.Errorf("a child that never reads: %v", result.Err())
	}
	_, err = wrapper.ReadSecret(write(t, filepath.Join(t.TempDir(), "key"), data+"x"))
	wantError(t, err, 125, "8 MiB")
	_, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"true"}, Secret: wrapper.NewSecret([]byte(data + "x"))})
	wantError(t, err, 125, "8 MiB")
}

func TestSecretStaysOutOfArgvAndEnvironment(t *testing.T) {
	w, secret := open(t, keys{"settable": []string{"A"}}), wrapper.NewSecret([]byte("canary\n"))
	for want, req := range map[string]wrapper.Request{
		"argument 1":   {Argv: []string{"true", "--key=canary"}, Secret: secret},
		"argument 3":   {Sh: "echo canary", Secret: secret},
		`variable "A"`: {Argv: []string{"true"}, Env: map[string]string{"A": "canary"}, Secret: secret},
		"argument 2":   {Argv: []string{"true", "true", "--pin=u"}, Secret: wrapper.NewSecret([]byte("u"))},
	} {
		_, err := w.Run(t.Context(), req)
		wantError(t, err, 125, want+" holds the secret")
	}
	secret.Wipe()
	for _, gone := range []*wrapper.Secret{secret, {}} {
		_, err := w.Run(t.Context(), wrapper.Request{Argv: []string{"true"}, Secret: gone})
		wantError(t, err, 125, "wiped")
	}
}
