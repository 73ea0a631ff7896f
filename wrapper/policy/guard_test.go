package policy

import (
	"encoding/base64"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type variable struct{ name, value string }

func (v variable) String() string { return v.name + "=" + v.value }

func table(t testing.TB, file string) (rows []variable) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range listLines(string(text)) {
		name, value, _ := strings.Cut(line, "=")
		rows = append(rows, variable{name, strings.ReplaceAll(value, `\n`, "\n")})
	}
	if len(rows) == 0 {
		t.Fatalf("%s is empty", file)
	}
	return rows
}

func inherited(allow []Rule, v variable) Decision {
	return Decide(&Profile{Allow: allow, Locale: Inherit}, Input{Environ: []string{v.String()}}).Decisions[0]
}

func requested(settable []Rule, v variable) Decision {
	return Decide(&Profile{Settable: settable, Locale: Inherit}, Input{Untrusted: map[string]string{v.name: v.value}}).Decisions[0]
}

func TestAPatternSkipsSecrets(t *testing.T) {
	for _, v := range table(t, "secrets.txt") {
		if d := inherited(rules(v.name), v); d.Action != Kept {
			t.Errorf("%s does not pass by its exact name: %s", v, d.Rule)
		}
		d := inherited(rules("*"), v)
		if d.Action != Dropped || !strings.HasPrefix(d.Rule, "allow * (test) skips it: it") || d.Hint != "--allow "+v.name || !LooksSecret(v.name, v.value) {
			t.Errorf("%s: %+v", v, d)
		}
		if strings.Contains(strings.ToLower(d.Rule), "fake") {
			t.Errorf("%s shows in %q", v, d.Rule)
		}
	}
}

func TestAPatternPassesSettings(t *testing.T) {
	for _, v := range table(t, "settings.txt") {
		if d := inherited(rules("*"), v); d.Action != Kept || LooksSecret(v.name, v.value) {
			t.Errorf("%s: %s", v, d.Rule)
		}
	}
}

func TestAPatternRefusesWhatCanRunCode(t *testing.T) {
	for _, v := range table(t, "refused.txt") {
		if d := requested(rules(v.name), v); d.Action != Set {
			t.Errorf("%s cannot be set by its exact name: %s", v, d.Rule)
		}
		if d := requested(rules("*"), v); d.Action != Refused {
			t.Errorf("%s is accepted", v)
		}
	}
}

func TestAPatternAcceptsHarmlessValues(t *testing.T) {
	for _, v := range table(t, "accepted.txt") {
		if d := requested(rules("*"), v); d.Action != Set {
			t.Errorf("%s: %s", v, d.Rule)
		}
		if d := requested(rules("OTHER_*"), v); d.Action != Refused {
			t.Errorf("%s is accepted though settable does not name it", v)
		}
	}
}

func TestANameAlone(t *testing.T) {
	for _, name := range strings.Fields("OPENAI_API_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD gh_token SSH_AUTH_SOCK DATABASE_URL TS_AUTHKEY NEXUS_PSW") {
		if !LooksSecret(name, "") {
			t.Errorf("%s does not look secret", name)
		}
	}
	for _, name := range strings.Fields("PWD OLDPWD RUST_LOG CI GOPRIVATE NODE_ENV MAX_TOKENS COOKIECUTTER_CONFIG RESTIC_PASSWORD_FILE") {
		if LooksSecret(name, "") || LoadsCode(name) {
			t.Errorf("%s is guarded", name)
		}
	}
}

func TestListsAreWellFormed(t *testing.T) {
	files, _ := os.ReadDir("guards")
	for _, file := range files {
		text, _ := os.ReadFile("guards/" + file.Name())
		for reason, line := range listLines(string(text)) {
			if reason == "" {
				t.Errorf("%s: %q has no reason", file.Name(), line)
			}
		}
	}
	for _, format := range tokenFormats() {
		if format.Run < shortestRun || !holdsToken(format.Prefix+strings.Repeat("FAKE", 10)) {
			t.Errorf("the format %+v matches nothing or too much", format)
		}
	}
	samples := []string{"", "1", "/x", "https://x"}
	for _, e := range slices.Concat(notSecret(), harmless()) {
		if names := strings.Join(e.names, " "); names == "" || names != upper(names) {
			t.Errorf("the names %q match nothing", names)
		}
		for _, form := range e.forms {
			literal, _, _ := strings.Cut(form, "<")
			if !slices.ContainsFunc(samples, func(s string) bool { return hasForm(literal+s, form) }) {
				t.Errorf("the form %q matches nothing", form)
			}
		}
	}
}

func TestAnOrdinarySessionReadsNoList(t *testing.T) {
	reads := 0
	countReads(t, &reads, &secretNames, &codeNames, &sessionNames, &steeringNames, &secretFields, &secretParameters, &addressPrefixes)
	countReads(t, &reads, &lookalikes, &secretAddresses)
	countReads(t, &reads, &notSecret, &harmless)
	countReads(t, &reads, &tokenFormats)
	in := Input{Environ: []string{
		"HOME=/home/me", "PWD=/home/me/projects/website", "LANG=de_DE.UTF-8", "TERM=xterm-256color",
		"https_proxy=http://proxy:3128", "API_KEY=canary",
	}}
	exact := Profile{Allow: builtInRules("HOME", "PWD", "LANG", "TERM", "https_proxy"), Settable: builtInRules("*")}
	if env := Decide(&exact, in).Env; len(env) != 6 || reads != 0 {
		t.Errorf("%d lists were read for %q", reads, env)
	}
	if Decide(&Profile{Allow: rules("*")}, in); reads == 0 {
		t.Error("a pattern read no list, so this test cannot see one being read")
	}
}

// countReads counts each use of the lists, also of one that an earlier test has had read.
func countReads[T any](t *testing.T, reads *int, lists ...*func() T) {
	for _, list := range lists {
		read := *list
		*list = func() T { *reads++; return read() }
		t.Cleanup(func() { *list = read })
	}
}

func TestASecretIsFoundWhereverItStands(t *testing.T) {
	byValue := slices.DeleteFunc(table(t, "secrets.txt"), func(v variable) bool { return len(v.name) > 1 })
	filler := rapid.StringMatching(`([a-z]{1,8} ){0,4}`)
	rapid.Check(t, func(t *rapid.T) {
		value := filler.Draw(t, "before") + rapid.SampledFrom(byValue).Draw(t, "secret").value + " " + filler.Draw(t, "after")
		if rapid.Bool().Draw(t, "base64") {
			value = base64.StdEncoding.EncodeToString([]byte(value))
		}
		if inherited(builtInRules("X"), variable{"X", value}).Action != Dropped {
			t.Fatalf("%q passes", value)
		}
	})
}

func TestAnUnescapedPasswordIsFound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`[0-9]{0,3}[a-z#!%^&*+:@]([a-z0-9#?/!%^&*()+:;,@\[\]]{0,8}[a-z])?`).Draw(t, "password")
		form := rapid.SampledFrom([]string{"postgres://app:_@db/x", "https://me:_@h.example", "app:_@tcp(db)/x", "host=db password=x_"}).Draw(t, "form")
		if value := strings.Replace(form, "_", password, 1); !strings.Contains(password, "://") && !LooksSecret("X", value) {
			t.Fatalf("%q passes", value)
		}
	})
}

func TestASecretNameIsFoundInEveryStyle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := append(rapid.SliceOfN(rapid.SampledFrom(strings.Fields("App Db Prod Tokenizer Max File")), 0, 3).Draw(t, "words"),
			strings.Fields(rapid.SampledFrom([]string{"Api Key", "Password", "Token", "Pw", "Client Secret", "Pat"}).Draw(t, "secret"))...)
		name := strings.Join(words, rapid.SampledFrom([]string{"", "_", "-", "."}).Draw(t, "separator"))
		if !LooksSecret(name, "canary") || !LooksSecret(name, "") {
			t.Fatalf("%s passes", name)
		}
	})
}

func FuzzSecret(f *testing.F) {
	for _, v := range slices.Concat(table(f, "secrets.txt"), table(f, "settings.txt")) {
		f.Add(v.name, v.value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		if LooksSecret(name, value) && inheritObjection(&Rule{}, false, name, value) == "" {
			t.Errorf("%q=%q looks secret and passes", name, value)
		}
		for _, secret := range []string{" password=fake", " ghp_FAKEFAKEFAKEFAKEFAKE", " app:fake@db"} {
			if upper(name) != "LANGUAGE" && !LooksSecret(name, value+secret) {
				t.Errorf("%q=%q hides%s", name, value, secret)
			}
		}
	})
}

func FuzzUntrusted(f *testing.F) {
	for _, v := range slices.Concat(table(f, "refused.txt"), table(f, "accepted.txt")) {
		f.Add(v.name, v.value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		if untrustedObjection(&Rule{}, false, name, value) != "" {
			return
		}
		if strings.Contains(value, "$(") || strings.Contains(value, "${") || strings.Contains(value, "`") {
			t.Errorf("%q=%q is accepted, and expands", name, value)
		}
		if guarded(name, codeNames, sessionNames, steeringNames) != "" && strings.ContainsAny(value, ";|&<>()$*?@'\"\\\n") {
			t.Errorf("%q=%q is accepted, and means something to a shell", name, value)
		}
	})
}
