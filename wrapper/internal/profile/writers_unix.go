//go:build unix

package profile

import (
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// checkWriters refuses a file that a user other than this one and root can write.
func checkWriters(f *os.File, info fs.FileInfo) error {
	stat := info.Sys().(*syscall.Stat_t)
	switch {
	case int(stat.Uid) != os.Geteuid() && !isRoot(stat.Uid):
		return fault.New("make it your own or root's, with chown", "%s belongs to another user, who can change it", f.Name())
	case info.Mode()&0o002 != 0:
		return fault.New("run chmod go-w "+fault.ShellWord(f.Name()), "every user can write %s", f.Name())
	case info.Mode()&0o020 != 0 && (!isPrivateGroup(stat.Uid, stat.Gid) || hasAccessList(f)):
		return fault.New("run chmod g-w "+fault.ShellWord(f.Name()), "other users can write %s, through its group or an access control list", f.Name())
	}
	return nil
}

// isRoot allows for a user namespace, in which root's files seem to be nobody's.
func isRoot(uid uint32) bool {
	var top unix.Stat_t
	return uid == 0 || unix.Stat("/", &top) == nil && top.Uid == uid
}

// isPrivateGroup recognises the group that systems with umask 002 make for each user.
func isPrivateGroup(uid, gid uint32) bool {
	owner, err := user.LookupId(strconv.Itoa(int(uid)))
	if err != nil || owner.Gid != strconv.Itoa(int(gid)) {
		return false
	}
	groups, _ := os.ReadFile("/etc/group") // package user does not tell the members
	for line := range strings.Lines(string(groups)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 4 && fields[2] == owner.Gid {
			return fields[0] == owner.Username && (fields[3] == "" || fields[3] == owner.Username)
		}
	}
	return false
}

// hasAccessList matters because the group's bits then stand for every user that the list names.
func hasAccessList(f *os.File) bool {
	size, err := unix.Fgetxattr(int(f.Fd()), "system.posix_acl_access", nil)
	return err == nil && size > 0
}
