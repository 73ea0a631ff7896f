package supervise

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A process is one of a tree. Its numbers are those of this process's own namespace.
type process struct {
	pid, session int
	name         string
	dead         bool
	ignoresTerm  bool
}

// descendants lists the tree below a child of this process, parents first, without the subtrees
// of those in skip. It returns nil if /proc cannot tell.
func descendants(root int, skip map[int]bool) []process {
	return procFS{dir: "/proc"}.descendants(root, skip)
}

// A procFS may belong to a PID namespace above this process's, and then numbers processes differently.
type procFS struct {
	dir   string
	depth int // how many namespaces above
}

// find returns the name that a child of this process has here, or "", and how to list the children of any.
func (fs *procFS) find(child int) (name string, children func(name string) []string) {
	self, err := os.Readlink(fs.dir + "/self")
	if err != nil {
		return "", nil
	}
	if fs.depth = max(len(fs.perNamespace(self, "NSpid"))-1, 0); fs.depth == 0 && self != strconv.Itoa(os.Getpid()) {
		return "", nil
	}
	children = fs.lister()
	if fs.depth == 0 && readStat(fs.dir+"/"+strconv.Itoa(child)) != nil {
		return strconv.Itoa(child), children
	} else if fs.depth > 0 {
		for _, name := range children(self) {
			if fs.local(name, "NSpid") == child {
				return name, children
			}
		}
	}
	return "", nil
}

// lister returns this kernel's way to the children of a process.
func (fs procFS) lister() func(name string) []string {
	if _, err := os.Stat(fs.dir + "/thread-self/children"); err != nil {
		return fs.scanParents()
	}
	return fs.listedChildren
}

// Relatives lists a process, its ancestors and its children, by their names in /proc.
func Relatives(pid int) []string {
	names := []string{strconv.Itoa(pid)}
	for s := readStat("/proc/" + names[0]); len(s) > parentField && !slices.Contains(names, s[parentField]); s = readStat("/proc/" + s[parentField]) {
		names = append(names, s[parentField])
	}
	return append(names, procFS{dir: "/proc"}.lister()(names[0])...)
}

func (fs procFS) descendants(root int, skip map[int]bool) []process {
	name, children := fs.find(root)
	if name == "" {
		return nil
	}
	found := []process{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for _, name := range children(queue[0]) {
			if p := fs.describe(name); p.pid > 0 && !skip[p.pid] {
				found, queue = append(found, p), append(queue, name)
			}
		}
	}
	return found
}

func (fs procFS) describe(name string) process {
	s := readStat(fs.dir + "/" + name)
	p := process{name: Unnamed, session: int(s.number(sessionField)), ignoresTerm: s.number(ignoredField)&(1<<(syscall.SIGTERM-1)) != 0}
	if len(s) > stateField {
		p.name, p.dead = s[nameField], s[stateField] == "Z" && s.number(threadsField) <= 1
	} else if _, err := os.Stat(fs.dir + "/" + name); err != nil {
		p.dead = true // or hidden, and then another user's
	}
	if p.pid, _ = strconv.Atoi(name); fs.depth > 0 {
		p.pid, p.session = fs.local(name, "NSpid"), fs.local(name, "NSsid")
	}
	return p
}

// perNamespace returns a line of a process's status that has a number for each namespace, from this /proc's down.
func (fs procFS) perNamespace(name, key string) []string {
	_, rest, _ := strings.Cut(readFile(fs.dir+"/"+name+"/status"), "\n"+key+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

func (fs procFS) local(name, key string) (number int) {
	if numbers := fs.perNamespace(name, key); fs.depth < len(numbers) {
		number, _ = strconv.Atoi(numbers[fs.depth])
	}
	return number
}

// listedChildren asks each thread of a process for its children, and so reads nothing outside the tree.
func (fs procFS) listedChildren(name string) (children []string) {
	tasks := fs.dir + "/" + name + "/task/"
	threads, _ := os.ReadDir(tasks) // it may be gone
	for _, thread := range threads {
		children = append(children, strings.Fields(readFile(tasks+thread.Name()+"/children"))...)
	}
	return children
}

// scanParents is for kernels built without CONFIG_PROC_CHILDREN.
func (fs procFS) scanParents() func(name string) []string {
	children := map[string][]string{}
	entries, _ := os.ReadDir(fs.dir)
	for _, entry := range entries {
		if name := entry.Name(); name[0] >= '1' && name[0] <= '9' {
			if s := readStat(fs.dir + "/" + name); len(s) > parentField {
				children[s[parentField]] = append(children[s[parentField]], name)
			}
		}
	}
	return func(name string) []string {
		list := children[name]
		delete(children, name) // a scan is not atomic, and must not yield a cycle
		return list
	}
}

// TerminateTree sends TERM to a child that has no keeper, and to those of its descendants that are not orphans.
func TerminateTree(child *os.Process) error {
	for _, p := range descendants(child.Pid, nil) {
		_ = syscall.Kill(p.pid, syscall.SIGTERM) // it may be gone
	}
	return child.Signal(syscall.SIGTERM)
}
