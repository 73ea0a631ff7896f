package keeper

import "github.com/hermex-dev/hermex/wrapper/internal/descriptors"

// descendants lists the tree below root, parents first, without the subtrees of those in skip.
func descendants(proc string, root int, skip map[int]bool) []int {
	children := func(pid int) []int { return listedChildren(proc, pid) }
	if _, ok := readFile(proc + "/" + Itoa(root) + "/task/" + Itoa(root) + "/children"); !ok {
		children = scanParents(proc)
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		for _, pid := range children(tree[i]) {
			if !skip[pid] {
				tree = append(tree, pid)
			}
		}
	}
	return tree[1:]
}

// listedChildren asks each thread of a process for its children, and so reads nothing outside the tree.
func listedChildren(proc string, pid int) (children []int) {
	tasks := proc + "/" + Itoa(pid) + "/task/"
	threads, _ := descriptors.Numbered(tasks)
	for _, thread := range threads {
		list, _ := readFile(tasks + Itoa(thread) + "/children")
		for list != "" {
			var word string
			word, list, _ = cut(list, ' ')
			if child, _ := descriptors.Number(word); child > 0 {
				children = append(children, child)
			}
		}
	}
	return children
}

// scanParents is for kernels built without CONFIG_PROC_CHILDREN.
func scanParents(proc string) func(pid int) []int {
	children := map[int][]int{}
	pids, _ := descriptors.Numbered(proc)
	for _, pid := range pids {
		parent, _ := descriptors.Number(StatField(proc, pid, ParentField))
		children[parent] = append(children[parent], pid)
	}
	return func(pid int) []int {
		list := children[pid]
		delete(children, pid) // a scan is not atomic, and must not yield a cycle
		return list
	}
}

// Fields of /proc/PID/stat, numbered as in proc_pid_stat(5).
const (
	stateField     = 3
	ParentField    = 4
	CodeStartField = 26
	CodeEndField   = 27
	EnvStartField  = 50
	EnvEndField    = 51
)

// IsStopped reports whether a signal has stopped a process.
func IsStopped(pid int) bool { return StatField("/proc", pid, stateField) == "T" }

// StatField returns a field of a process's stat file, or "". A pid of 0 means this process.
func StatField(proc string, pid, field int) string {
	name := "self"
	if pid != 0 {
		name = Itoa(pid)
	}
	stat, _ := readFile(proc + "/" + name + "/stat")
	// The second field is the program's name in brackets, and may hold anything.
	end := len(stat)
	for end > 0 && stat[end-1] != ')' {
		end--
	}
	rest, word := stat[end:], ""
	for range field - 1 {
		word, rest, _ = cut(rest, ' ')
	}
	return word
}
