package hold

import (
	"cmp"
	"os"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
)

// A Session is what several launches share. The zero value is nothing.
type Session struct {
	Network    *Shared
	NetworkKey string // of the profiles that it is for

	temporary Scratch // its contents are the temporary folders
}

// NewSession makes one with temporary folders if those are asked for, and with a network unless its key is "".
func NewSession(env []string, temporary bool, networkKey string) (s Session, err error) {
	if networkKey != "" {
		folder, _ := environ.TempName(env, "hermex-ca-") // a launch that needs it says why it cannot be made
		s.Network, s.NetworkKey = &Shared{Folder: folder}, networkKey
	}
	if !temporary {
		return s, nil
	}
	if s.temporary, err = NameScratch(env); err == nil {
		err = s.temporary.make()
	}
	for _, source := range s.Folders() {
		err = cmp.Or(err, os.Chmod(source, 0o777|os.ModeSticky))
	}
	return s, err
}

// End lets go of it all.
func (s Session) End() (err error) {
	if s.Network != nil {
		err = s.Network.Close()
	}
	if s.temporary != "" {
		err = cmp.Or(err, s.temporary.remove())
	}
	return err
}

// Folders returns the temporary ones by those whose place they take, or nil.
func (s Session) Folders() map[string]string {
	if s.temporary == "" {
		return nil
	}
	return map[string]string{"/tmp": s.temporary.Temp(), "/var/tmp": s.temporary.Home()}
}
