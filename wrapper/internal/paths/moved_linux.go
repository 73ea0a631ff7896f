package paths

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// This file is for the key nested. In a namespace of its own, a child can shed the mounts that keep a protected path in its place.

// couldReplace reports whether such a child could put another file at a path.
func couldReplace(s *stateMap, file string) bool {
	t := s.resolve(file)
	for _, path := range append(t.links, t.real) {
		for ; path != "/"; path = parent(path) {
			if s.mayRename(path) {
				return true
			}
		}
	}
	return false
}

// An identity is that of a file, whatever its name is. A new file often has the number of one that has just been removed.
type identity struct {
	inode        uint64
	major, minor uint32
	born         unix.StatxTimestamp
}

func identityOf(file string) identity {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, file, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME, &info) != nil {
		return identity{}
	}
	return identity{info.Ino, info.Dev_major, info.Dev_minor, info.Btime}
}

// places notes the protected paths that such a child could move. Its result names those that are no longer the same file.
func places(s *stateMap) (moved func() []string) {
	var files []string
	before := map[string]identity{}
	for _, n := range s.sortedNodes() {
		if n.State <= n.around || n.made && n.State == Writable || !couldReplace(s, n.named) && !couldReplace(s, n.real) {
			continue
		}
		for _, file := range append(n.links[:len(n.links):len(n.links)], n.real) {
			if id := identityOf(file); before[file] == (identity{}) && id != (identity{}) {
				files, before[file] = append(files, file), id
			}
		}
	}
	return func() (list []string) {
		for _, file := range files {
			now := identityOf(file)
			if now == before[file] {
				continue
			}
			if Within(file, s.Workspace) && file != s.Workspace {
				file = relative(file, s.Workspace)
			}
			if quoted := strconv.Quote(file); strings.Contains(quoted, `\`) {
				file = quoted
			}
			list = append(list, file+map[bool]string{true: " (moved or removed)", false: " (replaced)"}[now == identity{}])
		}
		return list
	}
}
