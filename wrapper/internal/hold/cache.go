package hold

import (
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Cache is where the package caches of profile sealed are.
type Cache struct {
	Folder    string // "" for none
	CargoHome string // the user's own
}

func (c Cache) make() error {
	if c.Folder == "" {
		return nil
	}
	err := os.MkdirAll(c.Folder, 0o700)
	if err == nil {
		err = c.linkCargoSettings()
	}
	if err != nil {
		return fault.New("set XDG_CACHE_HOME to a folder that you can write to, or remove that one", "cannot prepare the package caches in %s: %v", c.Folder, fault.Cause(err))
	}
	return nil
}

// linkCargoSettings keeps the user's mirrors and linker, since Cargo has one folder for settings and caches.
func (c Cache) linkCargoSettings() error {
	for _, name := range []string{"config.toml", "config"} {
		if _, err := os.Stat(filepath.Join(c.CargoHome, name)); err != nil {
			continue
		}
		cache, err := os.OpenRoot(c.Folder) // a child may have left links in it
		if err != nil {
			return err
		}
		defer cache.Close()
		if err = cache.MkdirAll("cargo", 0o700); err == nil {
			err = cache.Symlink(filepath.Join(c.CargoHome, name), "cargo/"+name)
		}
		if os.IsExist(err) {
			return nil
		}
		return err
	}
	return nil
}
