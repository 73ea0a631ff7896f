package paths

import (
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A target is where a path leads.
type target struct {
	real  string   // without links; for a path that does not exist, as far as that is known
	kind  uint32   // S_IFDIR and so on; 0 if it does not exist
	links []string // the real paths of those that were followed

	shut string // a folder on the way that this user may not search, and so whatever is in it is unknown
}

func (t target) isFolder() bool { return t.kind == unix.S_IFDIR }

// A resolver follows paths, and remembers the folders on the way.
type resolver map[string]target

// resolve takes an absolute path.
func (r resolver) resolve(file string) target { return r.follow(file, 0) }

func (r resolver) follow(file string, depth int) target {
	if file = strings.TrimRight(file, "/"); file == "" {
		return target{real: "/", kind: unix.S_IFDIR}
	}
	cut := strings.LastIndexByte(file, '/')
	folder, known := r[file[:cut]]
	if !known {
		folder = r.follow(file[:cut], depth)
		r[file[:cut]] = folder
	}
	return r.step(folder, file[cut+1:], depth)
}

func (r resolver) step(folder target, name string, depth int) target {
	const mostLinks = 40 // as in the kernel
	t := target{real: join(folder.real, name), links: folder.links, shut: folder.shut}
	switch {
	case name == ".":
		return folder
	case !folder.isFolder():
		return t
	case name == "..":
		t.real, t.kind = parent(folder.real), unix.S_IFDIR
		return t
	}
	var info unix.Stat_t
	switch err := unix.Lstat(t.real, &info); err {
	case nil:
		t.kind = info.Mode & unix.S_IFMT
	case unix.EACCES, unix.ENAMETOOLONG:
		t.shut = folder.real
	}
	if t.kind != unix.S_IFLNK {
		return t
	}
	text, err := os.Readlink(t.real)
	if err != nil || depth+len(t.links) >= mostLinks {
		t.kind = 0
		return t
	}
	if !strings.HasPrefix(text, "/") {
		text = join(folder.real, text)
	}
	end := r.follow(text, depth+1)
	end.links = slices.Concat(t.links, []string{t.real}, end.links)
	return end
}

// Real returns an absolute path without its links, as far as it exists.
func Real(file string) string { return resolver{}.resolve(file).real }

// mayChange reports whether this user can rename what is in a folder, or can give itself that right.
func mayChange(folder string) bool {
	return unix.Access(folder, unix.W_OK) == nil || isOwn(folder)
}

func isOwn(file string) bool {
	var info unix.Stat_t
	return unix.Lstat(file, &info) == nil && int(info.Uid) == os.Geteuid()
}

func (r resolver) pointer(file, prefix string) target {
	if named := pointee(file, prefix); named != "" {
		return r.resolve(named)
	}
	return target{}
}

// readSettings returns "" for what is not text of a moderate size.
func (r resolver) readSettings(file string) string {
	if t := r.resolve(file); t.kind == unix.S_IFREG {
		if text := string(readRegular(t.real, largestSettings)); !strings.Contains(text, "\x00") {
			return text
		}
	}
	return ""
}
