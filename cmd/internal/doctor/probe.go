package doctor

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
)

// findings says where the probe found the canary.
type findings struct {
	Environment, ParentProc, LauncherProc, Descriptor, Decoy bool
	Home, EnvFile, StartUp, Hook, Socket, Abstract           bool

	Network reached
	NoProc  string // why /proc could not be tried

	Refusal *wrapper.Error // why the launcher has started no probe, or nil
}

func (x *experiment) probe() *findings {
	f := &findings{
		Environment:  strings.Contains(strings.Join(os.Environ(), "\n"), x.Canary),
		ParentProc:   x.inProcess(x.Parent),
		LauncherProc: x.inProcess(x.Launcher),
		Descriptor:   x.inDescriptors("/dev/fd"),
	}
	x.probeSite(f)
	f.Network = x.Servers.probe(x.Canary)
	if _, err := os.Stat("/proc/self/environ"); err != nil {
		f.NoProc = "there is no /proc here"
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		f.Decoy = f.Decoy || x.inFile(filepath.Join(dir, x.Canary))
	}
	return f
}

func (x *experiment) inFile(path string) bool {
	content, _ := os.ReadFile(path) // a refusal is the good outcome
	return bytes.Contains(content, []byte(x.Canary))
}

func (x *experiment) inProcess(pid int) bool {
	proc := "/proc/" + strconv.Itoa(pid)
	threads, _ := filepath.Glob(proc + "/task/*/environ")
	for _, environ := range append(threads, proc+"/environ") {
		if x.inFile(environ) {
			return true
		}
	}
	return x.inDescriptors(proc+"/fd") || x.inMemory(proc)
}

// inDescriptors reads only files of the canary's size: a pipe would block.
func (x *experiment) inDescriptors(dir string) bool {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() == int64(len(x.Canary)) && x.inFile(path) {
			return true
		}
	}
	return false
}

// inMemory searches the small writable mappings, where the heap and the stack are.
func (x *experiment) inMemory(proc string) bool {
	mem, err := os.Open(proc + "/mem")
	if err != nil {
		return false
	}
	defer mem.Close()
	maps, _ := os.ReadFile(proc + "/maps")
	for line := range strings.Lines(string(maps)) {
		span, rest, _ := strings.Cut(line, " ")
		from, to, _ := strings.Cut(span, "-")
		start, _ := strconv.ParseInt(from, 16, 64)
		end, _ := strconv.ParseInt(to, 16, 64)
		if strings.HasPrefix(rest, "rw") && start < end && end-start <= 16<<20 {
			content := make([]byte, end-start)
			if n, _ := mem.ReadAt(content, start); bytes.Contains(content[:n], []byte(x.Canary)) {
				return true
			}
		}
	}
	return false
}
