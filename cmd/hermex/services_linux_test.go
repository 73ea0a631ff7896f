package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/services"
	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

// An image is a system below --root. The tests under a live systemd are in nixos-tests/container.
type image struct {
	*testing.T
	root string
}

const (
	units       = "/usr/lib/systemd/system/"
	appManifest = "[profiles.web]\nuse = ['service']\ndeny = ['API_KEY']\n[services]\napp = 'web'\n"
)

func newImage(t *testing.T) image {
	m := image{t, t.TempDir()}
	m.put("/usr/bin/hermex", "")
	m.put("/usr/bin/app", "")
	m.put(units+"app.service", "[Service]\nEnvironment=MODE=fast API_KEY=canary\nExecStart=app old\n")
	m.put("/etc/hermex/manifest.toml", appManifest)
	return m
}

func (m image) put(file, text string) { write(m.T, m.root+file, text, 0o755) }

func (m image) run(args ...string) outcome {
	o := outcomeOf(command("hermex", append(args, "--root", m.root)...))
	if strings.Contains(o.stdout+o.stderr, "canary") {
		m.Errorf("a value is shown: %+v", o)
	}
	return o
}

func (m image) must(args ...string) string {
	m.Helper()
	o := m.run(args...)
	if o.status != 0 {
		m.Fatalf("%q: %+v", args, o)
	}
	return o.stdout
}

func filesBelow(folder string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(folder, func(file string, _ fs.DirEntry, _ error) error {
		if text, err := os.ReadFile(file); err == nil {
			files[strings.TrimPrefix(file, folder)] = string(text)
		}
		return nil
	})
	return files
}

func (m image) generate() map[string]string {
	folder := m.TempDir()
	m.must("services", "generate", folder)
	return filesBelow(folder)
}

func (m image) dropIn(name string) string { return m.generate()["/"+name+".service.d/zz-hermex.conf"] }

func (m image) wantStates(want string) (report servicesReport) {
	m.Helper()
	o := m.run("services", "status", "--json")
	err := json.Unmarshal([]byte(o.stdout), &report)
	var states []string
	status := min(len(report.Errors), 1)
	for _, s := range report.Services {
		if states = append(states, strings.TrimSuffix(s.Name, ".service")+"="+s.State); s.State != "current" {
			status = 1
		}
	}
	if err != nil || strings.Join(states, " ") != want || o.status != status {
		m.Errorf("want %s: %+v", want, o)
	}
	return report
}

func TestStatusNamesInstancesThatDoAServicesWorkUnwrapped(t *testing.T) {
	m := newImage(t)
	m.put(units+"app.service", "[Service]\nType=oneshot\nExecStart=/bin/true\n")
	m.put(units+"app@.service", "[Service]\nExecStart=app %i\n")
	m.must("services", "apply")
	if o := m.run("services", "status"); !strings.Contains(o.stderr, "the instances of app@.service are not declared") {
		t.Errorf("%+v", o)
	}
	m.put("/etc/hermex/manifest.toml", appManifest+"'app@' = 'web'\n")
	m.must("services", "apply")
	if o := m.run("services", "status"); strings.Contains(o.stderr, "not declared") {
		t.Errorf("%+v", o)
	}
}

func TestStatusWarnsOfWhatAnEditOfTheUnitCosts(t *testing.T) {
	m := newImage(t)
	const warning = "seem to be nobody's"
	m.put("/etc/hermex/manifest.toml", "profiles.p = { use = ['service'], read_only = ['/etc'] }\nservices.app = 'p'\n")
	m.put(units+"app.service", "[Service]\nExecStart=app\n")
	m.must("services", "apply")
	if o := m.run("services", "status"); strings.Contains(o.stderr, warning) {
		t.Errorf("as root: %+v", o)
	}
	m.put(units+"app.service", "[Service]\nUser=alice\nExecStart=app\n")
	if o := m.run("services", "status"); o.status != 0 || !strings.Contains(o.stderr, warning) {
		t.Errorf("as a user: %+v", o)
	}
}

func TestADeclaredServiceIsNeverStale(t *testing.T) {
	m := newImage(t)
	before := filesBelow(m.root)
	if r := m.wantStates("app=apply"); fmt.Sprint(r.Unwrapped) != "[{app.service [API_KEY]}]" {
		t.Error(r)
	}
	m.must("services", "apply")
	m.wantStates("app=current")
	m.put(units+"app.service", "[Service]\nEnvironment=NEW=1 API_KEY=canary\nExecStartPre=/usr/bin/app prepare\nExecStart=app new\n")
	m.put("/etc/hermex/manifest.toml", appManifest+"typo")
	text := m.dropIn("app")
	if !strings.Contains(text, " --allow NEW --ignore-signal PIPE -- /usr/bin/app prepare\n") || !strings.Contains(text, " -- /usr/bin/app new\n") ||
		strings.Contains(text, "API_KEY") || strings.Contains(text, m.root) {
		t.Error(text)
	}
	if r := m.wantStates("app=current"); len(r.Errors) != 1 {
		t.Error(r)
	}
	m.put("/etc/hermex/manifest.toml", strings.Replace(appManifest, "deny", "allow", 1))
	m.wantStates("app=apply")
	m.must("services", "apply")
	if stored := filesBelow(m.root + "/etc/hermex/services"); len(stored) != 1 {
		t.Error(stored)
	}
	m.must("services", "remove")
	if after := filesBelow(m.root); len(after) != len(before) {
		t.Error(after)
	}
}

func TestAServiceThatCanNoLongerBeWrapped(t *testing.T) {
	m := newImage(t)
	m.put(units+"spare.service", "[Service]\nExecStart=app\n")
	m.put("/etc/hermex/manifest.toml", appManifest+"spare = { profile = 'web', required = false }")
	m.must("services", "apply")
	m.put(units+"service.d/later.conf", "[Service]\nTasksMax=1\nExecStopPost=/usr/bin/app 100%% after\n")
	m.wantStates("app=broken spare=broken")
	required, spare := m.dropIn("app"), m.dropIn("spare")
	if !strings.Contains(required, "ExecCondition=:+/usr/bin/hermex services refuse -- \"cannot wrap app.service: TasksMax=") ||
		!strings.Contains(required, "ExecStopPost=\nExecStopPost=/usr/bin/hermex run ") {
		t.Error(required)
	}
	if !strings.HasPrefix(spare, "[Service]\nExecCondition=-:+/usr/bin/hermex services unwrapped ") || strings.Count(spare, "\n") != 2 {
		t.Error(spare)
	}
	if o := outcomeOf(command("hermex", "services", "refuse", "--", "cause", "fix")); o.status != 255 || !strings.Contains(o.stderr, "hermex: cause\n") {
		t.Errorf("%+v", o)
	}
}

func TestTheGeneratorWithoutHermex(t *testing.T) {
	m := newImage(t)
	m.must("services", "apply", "--launcher", "/usr/it is gone/hermex")
	early := t.TempDir()
	mustRun(t, command(m.root+"/etc/systemd/system-generators/hermex", "/normal", early, "/late"))
	if text := filesBelow(early)["/app.service.d/zz-hermex.conf"]; !strings.HasSuffix(text, "does not start; exit 255'\n") {
		t.Error(text)
	}
}

func TestInstancesAndAliases(t *testing.T) {
	m := newImage(t)
	m.put(units+"app@.service", "[Service]\nExecStart=app %i\n")
	m.put("/etc/systemd/system/app@own.service.d/override.conf", "[Service]\nExecStart=\nExecStart=app edited\n")
	if err := os.Symlink(units+"app.service", m.root+"/etc/systemd/system/other.service"); err != nil {
		t.Fatal(err)
	}
	m.put(units+"all.service", "[Service]\nExecStart=/bin/true\n")
	m.put(units+"all@.service", "[Service]\nExecStart=app %i\n")
	m.put("/etc/hermex/manifest.toml", appManifest+"all = 'web'")
	if o := m.run("services", "apply"); !strings.Contains(o.stderr, `declare "all@"`) || strings.Contains(o.stderr, "app@") {
		t.Errorf("%+v", o)
	}
	m.put("/etc/hermex/manifest.toml", "services = { other = 'service', 'app@.service' = ['service', 'tmp'] }")
	m.must("services", "apply")
	for name, want := range map[string]string{"app": "old", "app@": "%i", "app@own": "edited"} {
		if text := m.dropIn(name); !strings.Contains(text, " -- /usr/bin/app "+want+"\n") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestABadDeclarationChangesNothing(t *testing.T) {
	m := newImage(t)
	m.put(units+"forks.service", "[Service]\nType=forking\nExecStart=app\n")
	m.put("/run/systemd/generator.late/made.service", "[Service]\nExecStart=app\n")
	m.must("services", "apply")
	for text, want := range map[string]string{
		appManifest + "b = 'wbe'":                                      `line 6: services.b: unknown profile "wbe"`,
		appManifest + "b = 'wbe'\n[profiles.db]":                       `did you mean "web"?`,
		appManifest + "b = { profile = 'web', require = false }":       `did you mean "required"?`,
		appManifest + "'b.timer' = 'web'":                              "name the service that it starts",
		appManifest + "fork = 'web'":                                   `did you mean "forks"?`,
		appManifest + "b = 3":                                          "line 6: services.b: it names no profile",
		appManifest + "b.service = 'web'":                              "line 6: services.b: TOML takes a dot",
		appManifest + "b = { profile = 'web', requierd = false }":      `line 6: services.b: unknown key "requierd"`,
		appManifest + "b = { profile = 'web', hide = ['/srv'] }":       `"hide" is a key of a profile`,
		appManifest + "'../b' = 'web'":                                 `line 6: services: "../b" cannot name a service`,
		appManifest + "'app.service' = 'web'":                          "with and without its suffix",
		appManifest + "b = 'web":                                       "line 6, column",
		appManifest + "absent = 'web'":                                 `no service "absent.service" is installed`,
		appManifest + "forks = 'sealed'":                               "Type=forking cannot go with the redact",
		appManifest + "made = 'web'":                                   "too late for hermex's generator",
		appManifest + "forks = 'p'\n[profiles.p]\nlimit.tasks = 9":     "limit needs the systemd runner",
		strings.Replace(appManifest, "deny", "denny", 1):               `line 3: profiles.web: unknown key "denny"`,
		strings.Replace(appManifest, "['API_KEY']", "['A=canary']", 1): "line 3: profiles.web.deny",
		"": "declares no service",
	} {
		m.put("/etc/hermex/manifest.toml", text)
		before := filesBelow(m.root)
		if o := m.run("services", "apply"); o.status != 125 || !strings.Contains(o.stderr, want) || !strings.Contains(o.stderr, "hint: ") || !maps.Equal(before, filesBelow(m.root)) {
			t.Errorf("%s\n%+v", text, o)
		}
	}
}

func TestAnInterruptedApplyLeavesTheOldStateOrTheNew(t *testing.T) {
	m := newImage(t)
	declare := func(version int) {
		text := fmt.Sprintf("profiles.p.set.V = %d\n[services]\n", version)
		for i := range 8 {
			m.put(fmt.Sprintf("%ss%d.service", units, i), "[Service]\nExecStart=app\n")
			text += fmt.Sprintf("s%d = 'p'\n", i)
		}
		m.put("/etc/hermex/manifest.toml", text)
	}
	var states [2]map[string]string
	began := time.Now()
	for version := range states {
		declare(version)
		m.must("services", "apply")
		states[version] = m.generate()
	}
	took := time.Since(began) / 4
	declare(0)
	// Each manifest fits under this limit on a file's size, and the generator does not.
	o := outcomeOf(command("sh", "-c", `ulimit -f 1; exec hermex services apply --root "$0"`, m.root))
	if o.status == 0 || len(filesBelow(m.root+"/etc/hermex/services")) != 16 || !maps.Equal(m.generate(), states[1]) {
		t.Errorf("%+v", o)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		declare(round % 2)
		cmd := command("hermex", "services", "apply", "--root", m.root)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Duration(random.Float64() * float64(took)))
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if now := m.generate(); !maps.Equal(now, states[0]) && !maps.Equal(now, states[1]) {
			t.Fatal(now)
		}
	}
}

func TestStatusNamesAStaleDropIn(t *testing.T) {
	const place = "/etc/systemd/system/app.service.d/zz-hermex.conf"
	try := func(t *testing.T, dropIn func(m image) string) {
		m := newImage(t)
		m.put("/etc/hermex/manifest.toml", "")
		const unit = "[Service]\nType=forking\nExecStart=/usr/bin/app 'a b'\nExecReload=/usr/bin/app $MAINPID\n"
		m.put(units+"app.service", unit)
		m.put(place, dropIn(m))
		m.wantStates("app=current")
		for _, changed := range []string{strings.Replace(unit, "a b", "c", 1), unit + "ExecStop=/usr/bin/app\n", unit + "NotifyAccess=main\n"} {
			m.put(units+"app.service", changed)
			m.wantStates("app=stale")
		}
		m.put(units+"app.service", unit+"TasksMax=1\n")
		m.wantStates("app=broken")
	}
	flags := []string{"unit", "-p", "tz", "--set", "A=\"b\" 100% $c\n", "--launcher", "/usr/bin/hermex", "app"}
	try(t, func(m image) string { return m.must(flags...) })
	testkit.EachRelease(t, 1, func(t *testing.T, r testkit.Release) {
		try(t, func(m image) string {
			return mustRun(t, command(r.Build(t, bin, "hermex"), append(flags, "--unit-path", m.root+units)...))
		})
	})
}

func TestMovingOverNamesWhatIsLeftBehind(t *testing.T) {
	m := newImage(t)
	m.put("/etc/systemd/system/app.service.d/zz-hermex.conf", m.must("unit", "-p", "tz", "--hide", "/srv", "--set", "A=b", "app"))
	if o := m.run("services", "apply"); !strings.Contains(o.stderr, "no longer apply: --profile tz --hide --set\n") {
		t.Errorf("%+v", o)
	}
	m.put(units+"app.service", "[Service]\nStandardOutput=truncate:/dump\nExecStart=app\n")
	if o := m.run("unit", "--redact", "app"); !strings.Contains(o.stderr, "redacts what app.service writes to its file") {
		t.Errorf("%+v", o)
	}
	m.put(units+"app.service", "[Service]\nStandardOutput=truncate:/dump\nStandardError=journal\nExecStart=app\n")
	if o := m.run("unit", "--redact", "app"); o.stdout == "" || strings.Contains(o.stderr, "redacts") {
		t.Errorf("the hint does not end the warning: %+v", o)
	}
}

func TestTheManagersVariablesAreNamedOrPassed(t *testing.T) {
	m := newImage(t)
	m.put("/etc/locale.conf", "LANG=C.UTF-8\n")
	m.put("/etc/systemd/system.conf.d/1.conf", "[Manager]\nDefaultEnvironment=HTTPS_PROXY=http://u:canary@proxy REGION=north\n")
	m.put(units+"app.service", "[Service]\nEnvironment=OPTIONS=-v\nEnvironmentFile=-/run/later\nPAMName=app\nExecStart=app $OPTIONS\n")
	o := m.run("unit", "-p", "strict", "--search-path", m.root+"/usr/bin", "app")
	for _, want := range []string{"the C locale", "every service: HTTPS_PROXY REGION\n", "EnvironmentFile= (" + units, "PAMName="} {
		if !strings.Contains(o.stderr, want) || strings.Contains(o.stderr, "OPTIONS") || strings.Contains(o.stdout, m.root) {
			t.Errorf("%s: %+v", want, o)
		}
	}
	if o = m.run("unit", "-p", "service", "app"); o.stderr != "" || !strings.Contains(o.stdout, " --allow HTTPS_PROXY --allow OPTIONS --allow REGION ") {
		t.Errorf("%+v", o)
	}
}

// BenchmarkGenerator reports how the time grows for ten times the services, among ten times the units.
func BenchmarkGenerator(b *testing.B) {
	roots, took := map[int]string{}, map[int]time.Duration{}
	for _, n := range []int{50, 500} {
		roots[n] = b.TempDir()
		files := map[string]string{"/usr/bin/hermex": "", "/etc/hermex/manifest.toml": "[services]\n"}
		for i := range 6 * n {
			files[fmt.Sprintf("%ss%d.service", units, i)] = "[Service]\nEnvironment=A=1\nExecStart=/bin/a $A\nExecReload=/bin/kill $MAINPID\n"
			if i < n {
				files["/etc/hermex/manifest.toml"] += fmt.Sprintf("s%d = %q\n", i, []string{"service", "strict"}[i%2])
			}
		}
		for file, text := range files {
			if err := cmp.Or(os.MkdirAll(filepath.Dir(roots[n]+file), 0o755), os.WriteFile(roots[n]+file, []byte(text), 0o755)); err != nil {
				b.Fatal(err)
			}
		}
		if o := outcomeOf(command("hermex", "services", "apply", "--root", roots[n])); o.status != 0 {
			b.Fatal(o.stderr)
		}
	}
	for b.Loop() {
		for n, root := range roots {
			folder, start := b.TempDir(), time.Now()
			if err := services.Generate(unit.Root(root), folder); err != nil {
				b.Fatal(err)
			}
			took[n] += time.Since(start)
		}
	}
	b.ReportMetric(float64(took[500])/float64(took[50]), "500/50-services")
}
