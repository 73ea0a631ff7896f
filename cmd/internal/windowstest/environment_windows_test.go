package windowstest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/wrapper"
)

// addedBySystem returns what a process finds although its parent passed nothing but SystemRoot.
// Wine gives each process some variables of its own, and they are all that a test may allow for.
func addedBySystem(t *testing.T) map[string]string {
	t.Helper()
	cmd := exec.Command(tools+`\probe.exe`, "report")
	cmd.Env = []string{"SystemRoot=" + systemRoot}
	added := variables(run(t, cmd).report(t).Env)
	delete(added, "SystemRoot")
	underWine := windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
	for name := range added {
		if name != "PROCESSOR_ARCHITECTURE" && (!underWine || name != "SystemDrive" && !strings.HasPrefix(name, "WINE")) {
			t.Errorf("the system adds %s to an environment", name)
		}
	}
	return added
}

func variables(env []string) map[string]string {
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}

// expectEnvironment compares every name, with its case, and every value. A wanted value of * stands for any.
func expectEnvironment(t *testing.T, env []string, want ...string) {
	t.Helper()
	got, wanted := variables(env), variables(want)
	if len(got) != len(env) {
		t.Error("a name comes twice")
	}
	for name, value := range addedBySystem(t) {
		if _, declared := wanted[name]; !declared {
			wanted[name] = value
		}
	}
	for name, value := range wanted {
		if actual, ok := got[name]; !ok || actual != value && value != "*" {
			t.Errorf("%s is missing, or has another value", name)
		}
		delete(got, name)
	}
	for name := range got {
		t.Errorf("%s has passed", name)
	}
}

// Windows spells some names in mixed case, and a caller may spell any of them in another.
var (
	forCode = []string{
		`UserProfile=C:\Users\zoë`, `appdata=C:\Users\zoë\AppData\Roaming`, `LOCALAPPDATA=C:\Users\zoë\AppData\Local`,
		`ComSpec=C:\made-up\cmd.exe`, `PathExt=.EXE;.CMD`, `windir=C:\made-up`, `HOMEDRIVE=C:`, `HOMEPATH=\Users\zoë`, `OS=Windows_NT`,
	}
	forAgent  = []string{`USERNAME=zoë`, `ProgramFiles(x86)=C:\Program Files (x86)`, `ProgramData=C:\ProgramData`, `Https_Proxy=http://proxy.invalid`}
	forNobody = []string{`github_token=canary`, `AWS_SECRET_ACCESS_KEY=canary`, `PythonPath=C:\canary`, `=C:=C:\canary`}

	agentContext = []string{"HERMEX_AGENT_WORKSPACE=*", "HERMEX_EXE=*", "HERMEX_EXEC_TIME=*", "HERMEX_SERVICE_NAME=agent"}
)

func inSession(t *testing.T, flags ...string) outcome {
	t.Helper()
	cmd := hermex(slices.Concat([]string{"run"}, flags, []string{"probe", "report"})...)
	cmd.Env = environ(slices.Concat(forCode, forAgent, forNobody)...)
	return run(t, cmd)
}

func always(more ...string) []string {
	return append([]string{"Path=" + tools, "SystemRoot=" + systemRoot}, more...)
}

func TestEnvironmentUnderStrict(t *testing.T) {
	expectEnvironment(t, inSession(t).report(t).Env, always("LC_ALL=C")...)
}

func TestEnvironmentUnderCode(t *testing.T) {
	expectEnvironment(t, inSession(t, "-p", "code").report(t).Env, slices.Concat(always("TEMP="+tools), forCode)...)
}

func TestEnvironmentUnderAgent(t *testing.T) {
	expectEnvironment(t, inSession(t, "-p", "agent").report(t).Env, slices.Concat(always("TEMP="+tools), forCode, forAgent, agentContext)...)
}

func TestRulesMatchInAnyCase(t *testing.T) {
	env := inSession(t, "--allow", "USERPROFILE", "--allow", "home*", "--deny", "HomePath", "--allow", "APPDATA", "--set", "AppData=mine").report(t).Env
	expectEnvironment(t, env, always("LC_ALL=C", `UserProfile=C:\Users\zoë`, "HOMEDRIVE=C:", "AppData=mine")...)
}

func TestScratchHome(t *testing.T) {
	env := inSession(t, "--allow", "USERPROFILE", "--allow", "TEMP", "--home", "scratch").report(t).Env
	scratch := filepath.Dir(variables(env)["HOME"])
	home, temp := scratch+`\home`, scratch+`\tmp`
	expectEnvironment(t, env, always("LC_ALL=C", "HOME="+home, "USERPROFILE="+home, "TMPDIR="+temp, "TEMP="+temp, "TMP="+temp)...)
	if _, err := os.Stat(scratch); !os.IsNotExist(err) || !strings.HasPrefix(filepath.Base(scratch), "hermex-") {
		t.Errorf("the scratch home has another name, or was not removed: %v", err)
	}
}

func TestAModelCannotChooseWhatWindowsRuns(t *testing.T) {
	w, err := wrapper.Open(wrapper.Options{Profiles: []string{"agent"}, Environ: environ()})
	must(t, err)
	for name, allowed := range map[string]bool{
		"Greeting": true, "path": false, "PathExt": false, "ComSpec": false, "SystemRoot": false,
		"windir": false, "PSModulePath": false, "UserProfile": false, "AppData": false, "LocalAppData": false,
	} {
		_, err := w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "exit", "0"}, Env: map[string]string{name: "canary"}})
		if allowed != (err == nil) || err != nil && (!strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "canary")) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
