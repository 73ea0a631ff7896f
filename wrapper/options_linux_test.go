package wrapper_test

import (
	"context"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func TestOnlyExecTakesArgv0(t *testing.T) {
	w, _ := wrapper.Open(wrapper.Options{Argv0: "other", Environ: []string{}})
	req := wrapper.Request{Argv: []string{"/bin/true"}}
	if _, err := w.ExplainExec(req); err != nil {
		t.Error(err)
	}
	_, runErr := w.Run(context.Background(), req)
	for _, err := range []error{runErr, w.Command(context.Background(), "/bin/true").Run(), w.Wrap(t.TempDir()+"/w", wrapper.WrapOptions{Command: req.Argv})} {
		if err == nil || !strings.Contains(err.Error(), "Argv0") {
			t.Error(err)
		}
	}
}

func TestAnEditOutlastsWith(t *testing.T) {
	w, _ := wrapper.Open(wrapper.Options{
		Environ: []string{"SOURCE=canary"},
		Keys:    map[string]any{"secrets": map[string]any{"TOKEN": map[string]any{"env": "SOURCE"}}},
		Edit:    func(p *manifest.Profile) { p.Secrets = nil },
	})
	w, err := w.With(map[string]any{"set": map[string]string{"A": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	if res, err := w.Run(context.Background(), wrapper.Request{Argv: []string{"/usr/bin/env"}}); err != nil || string(res.Stdout) != "A=1\nLC_ALL=C\n" {
		t.Errorf("%+v, %v", res, err)
	}
}
