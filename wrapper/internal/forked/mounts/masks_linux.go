package mounts

import (
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// longAgo is the time of a mask, in 2000. make would rebuild from a new one, and zip takes none from before 1980.
const longAgo = 946684800

// fillShelf makes the files that take hidden files' places, on a file system in memory. Before
// Linux 6.15 only an attached mount can be copied from. So it lies on a folder for a while.
// On top of the root it needs none of the host's.
func (c *compiler) fillShelf(v View, on string) {
	var masks []Step
	for i := range v.Len() {
		s := v.Step(i)
		if s.Path = ""; (s.Op == Replace || s.Op == Mask) && c.shelved[s] == "" {
			masks = append(masks, s)
			c.shelved[s] = "hidden-" + raw.Decimal(uint32(len(masks)))
		}
	}
	if len(masks) == 0 {
		return
	}
	c.call(sysFsopen, c.text("tmpfs"), cloexecFlag).Save = scratchSlot
	c.on(scratchSlot, sysFsconfig, create)
	c.on(scratchSlot, sysFsmount, cloexecFlag).Save = shelfSlot
	c.on(scratchSlot, syscall.SYS_CLOSE)
	c.on(shelfSlot, sysMoveMount, c.text(""), here, c.text(on), fromItself)
	c.on(shelfSlot, syscall.SYS_FCHDIR)
	for _, s := range masks {
		if name := c.text(c.shelved[s]); s.Op == Replace {
			c.create(name, s.Text)
			c.call(syscall.SYS_UTIMENSAT, here, name, c.place(bytesOf(&[2]syscall.Timespec{{Sec: longAgo}, {Sec: longAgo}})))
		} else {
			c.call(syscall.SYS_MKNODAT, here, name, syscall.S_IFSOCK)
		}
	}
	c.freeze(shelfSlot)
}

func (c *compiler) removeShelf() {
	if len(c.shelved) > 0 {
		c.call(syscall.SYS_UMOUNT2, c.text("."), syscall.MNT_DETACH)
		c.on(shelfSlot, syscall.SYS_CLOSE)
	}
}
