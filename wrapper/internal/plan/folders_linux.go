package plan

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
)

// This file chooses hermex's own folders.

// homes returns the caller's home and the account's, as far as they are known.
func homes(env []string) (list []string) {
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) {
		list = append(list, home)
	}
	// The root folder is the home of accounts that have none.
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil && filepath.IsAbs(account.HomeDir) && account.HomeDir != "/" {
		list = append(list, account.HomeDir)
	}
	return list
}

func setting(env []string, variable, home, usual string) string {
	if folder := environ.Get(env, variable); filepath.IsAbs(folder) {
		return folder
	}
	return filepath.Join(home, usual)
}

// ownFolder names a folder for hermex to keep, or returns "" if there is nowhere to make one. Root
// leaves none in a folder of another user, who could not open it, and turns to its own home.
func ownFolder(env, homes []string, variable, usual, name string) string {
	own := filepath.Join(setting(env, variable, homes[0], usual), name)
	for folder := own; ; folder = filepath.Dir(folder) {
		var info unix.Stat_t
		switch err := cmp.Or(unix.Access(folder, unix.W_OK), unix.Stat(folder, &info)); {
		case err == nil && (info.Uid == 0 || os.Geteuid() != 0):
			return own
		case err == nil && len(homes) > 1:
			return ownFolder(nil, homes[1:], variable, usual, name)
		case err != unix.ENOENT || folder == filepath.Clean(homes[0]):
			return ""
		}
	}
}

func chooseRecord(in Input) (place record.Place, err error) {
	file, inState := profile.Record(in.Profile)
	if !inState || !in.Way.Here {
		if in.Way.Here {
			place.Path, err = environ.ExpandHome(in.Environ, file)
		}
		return place, err
	}
	if homes := homes(in.Environ); len(homes) > 0 {
		place = record.Place{Path: ownFolder(in.Environ, homes, "XDG_STATE_HOME", ".local/state", "hermex/records"), Daily: true}
	}
	if place.Path == "" {
		err = fault.New("name a file in record, or set XDG_STATE_HOME to a folder that you can write to", "there is nowhere to keep the record")
	}
	return place, err
}
