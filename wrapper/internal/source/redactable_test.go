package source

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
)

// The command line overrides this.
func init() { _ = flag.Set("rapid.seed", "1") }

// valuesOf declares the secret KEY, unless it is "".
func valuesOf(declared string, environ ...string) Values {
	v := Values{set: Set{Profile: &profile.Profile{}, Environ: environ}}
	if declared != "" {
		v.set.Profile.Secrets, v.secrets = map[string]profile.Source{"KEY": {}}, map[string]string{"KEY": declared}
	}
	return v
}

func redacted(v Values, text string) string {
	var out strings.Builder
	w := redact.New(Redactable(v, "/srv/my-project/api")).NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	words := rapid.SampledFrom(strings.Fields(`postgres password Password changeme CHANGEME localhost development production disabled undefined required
		database administrator elasticsearch minioadmin rabbitmq wordpress supersecret testtest placeholder my-project jkowalczyk shop_dev`))
	rapid.Check(t, func(t *rapid.T) {
		a, b := words.Draw(t, "password"), words.Draw(t, "inside")
		v := valuesOf("", "USER=jkowalczyk", "POSTGRES_DB=shop_dev", "POSTGRES_PASSWORD="+a, "DB=postgres://app:"+b+"@db/x",
			"DSN=host=db password="+b, `CONFIG={"password": "`+b+`"}`, "API_KEY=development-7Hq2")
		text := strings.Join(rapid.SliceOf(words).Draw(t, "text"), rapid.SampledFrom([]string{" ", "\n", ":", "_"}).Draw(t, "between"))
		if got := redacted(v, text); got != text {
			t.Fatalf("%q became %q", text, got)
		}
		if got := redacted(valuesOf(a), a); got != "[redacted:KEY]" {
			t.Fatalf("a declared %q gave %q", a, got)
		}
		if got := Scrubber(v, nil)(a + " " + b); strings.Contains(got, a) || strings.Contains(got, b) {
			t.Fatalf("a message holds %q", got)
		}
	})
}

func TestGuessedKeysStayRedacted(t *testing.T) {
	for _, key := range []string{"qzvkwhtp", "xkcdmwpfjrtb", "mnbvqwertlkjhgfd", "hunter2hunter2", "Tr0ub4dor", "correct-horse-battery", "86753090", "0f8fad5b-d9cb-469f-a165-70867728950e"} {
		for _, entry := range []string{"A_TOKEN=" + key, "A_TOKEN=postgres://app:" + key + "@db/x"} {
			if got := redacted(valuesOf("", entry, "COPY="+key), "a "+key+" b"); got != "a [redacted:A_TOKEN] b" {
				t.Errorf("%s: %s", entry, got)
			}
		}
	}
	const token = "7Hq2canary9Zr5Kd"
	if got := redacted(valuesOf("", "SMTP_USER="+token, "SMTP_PASSWORD="+token), token); got != "[redacted:SMTP_PASSWORD]" {
		t.Errorf("a token that is the user name too: %s", got)
	}
}

func TestOnlyTheSecretPartsOfADocumentAreRedacted(t *testing.T) {
	// What stands between « and » is secret.
	for name, marked := range map[string]string{
		"a service account": `{
  "type": "service_account",
  "project_id": "my-shop-123456",
  "private_key_id": "«0123abcd0123abcd»",
  "private_key": "«-----BEGIN PRIVATE KEY-----\ncanary/Line+One0\ncanaryLineTwo11=\n-----END PRIVATE KEY-----»\n",
  "client_email": "backup@my-shop-123456.iam.gserviceaccount.com",
  "client_id": "104729000000000000001",
  "token_uri": "https://oauth2.googleapis.com/token",
  "auth_provider_x509_cert_url": "https://www.googleapis.com/oauth2/v1/certs",
  "client_x509_cert_url": "https://www.googleapis.com/robot/v1/metadata/x509/backup%40my-shop-123456.iam.gserviceaccount.com"
}`,
		"names that say nothing": "[\n {\"kty\": \"elliptic\", \"d\": \"«canary9Zr5Kd8Hs3»\", \"x\": [\"«can$ry!9»\"]}\n]",
		"INI":                    "# my accounts\n[profile staging]\nregion = eu-central-1\naws_secret_access_key = «canary/7Hq2+Zr5K»\r\n; old = «canary9Zr5Kd8Hs3»",
		"env":                    "export APP_MODE=production\nEMPTY_ONE=\nDB_PASSWORD=\"«canary word»\" # note\nURL=«postgres://app:canary-pw@db/x»\n«PIN=4711»",
		"kubeconfig": `apiVersion: v1
clusters:
- cluster:
    server: https://kubernetes.example.test:6443
  name: production
users:
- user:
    token: «canary.token»
    client-key-data: «Y2FuYXJ5LWtleQ==»
    exec:
      interactiveMode: IfAvailable
      args:
      - get-token`,
		"PEM in YAML":      "kind: settings\nkey: |\n  -----BEGIN PRIVATE KEY-----\n  «canary/Line+One0»\n  «canaryLineTwoab=»\n  -----END PRIVATE KEY-----\nreplicas: 12",
		"a password store": "«canary horse battery»\nlogin: someone@example.test",
	} {
		document, want := strings.NewReplacer("«", "", "»", "").Replace(marked)+"\n", ""
		for i, piece := range strings.FieldsFunc(" "+marked+"\n", func(r rune) bool { return r == '«' || r == '»' }) {
			want += []string{piece, "[redacted:KEY]"}[i%2]
		}
		v := valuesOf(document)
		if got := redacted(v, document); got != want[1:] {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, want[1:])
		}
		for line := range strings.Lines(marked) {
			if got := redacted(v, line); !strings.Contains(line, "«") && !strings.Contains(line, "-----") && got != line {
				t.Errorf("%s: %q became %q", name, line, got)
			}
		}
		inString, _ := json.Marshal(document)
		if got := redacted(v, string(inString)); !json.Valid([]byte(got)) || strings.Contains(got, "canary") {
			t.Errorf("%s, in a JSON string: %s", name, got)
		}
		if got := redacted(v, base64.StdEncoding.EncodeToString([]byte(document))); got != "[redacted:KEY]" {
			t.Errorf("%s, in base64: %s", name, got)
		}
		if got := Scrubber(v, nil)(document); got != "[redacted:KEY]\n" {
			t.Errorf("%s, in a message: %s", name, got)
		}
	}
}

func TestNoPartOfADeclaredSecretIsForgotten(t *testing.T) {
	for _, c := range [][3]string{
		{"user: someone\nword: sunshine", "user: someone\nword: sunshine", "[redacted:KEY]"},
		{"user: someone\npassword: sunshine", "sunshine someone", "[redacted:KEY] someone"},
		{"user: someone\nurl: redis://:canary-pw@db", "canary-pw", "[redacted:KEY]"},
		{"user = \"someone\"\npassword = \"canary\\\"pw\"", `canary"pw`, "[redacted:KEY]"},
		{"{\n\"user\": \"me\", \"pin\": \"4711\"}", `{"user":"me","pin":"4711"}`, `{"user":"me","[redacted:KEY]":"[redacted:KEY]"}`},
	} {
		if got := redacted(valuesOf(c[0]), c[1]); got != c[2] {
			t.Errorf("%q: got %q, want %q", c[0], got, c[2])
		}
	}
}
