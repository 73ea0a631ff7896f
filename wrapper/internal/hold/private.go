package hold

import (
	"cmp"
	"os"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

// Private is what a private home and the profile private keep on the host.
type Private struct {
	State string // hermex's folder for all that, or "" if the launch has neither
	Home  string // the private home in it, or ""
	paths.Preparations
}

// A Session is a folder whose contents are the temporary folders of several launches.
type Session Scratch

// NewSession makes one.
func NewSession(env []string) (s Session, remove func() error, err error) {
	folder, err := NameScratch(env)
	if err == nil {
		err = folder.make()
	}
	for _, source := range Session(folder).Folders() {
		err = cmp.Or(err, os.Chmod(source, 0o777|os.ModeSticky))
	}
	return Session(folder), folder.remove, err
}

// Folders returns them by the ones whose place they take. Without a session there are none.
func (s Session) Folders() map[string]string {
	if s == "" {
		return nil
	}
	return map[string]string{"/tmp": Scratch(s).Temp(), "/var/tmp": Scratch(s).Home()}
}
