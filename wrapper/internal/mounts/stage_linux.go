package mounts

import "syscall"

// raiseStage makes the files that take hidden files' places, on a file system in memory. Before
// Linux 6.15 only an attached mount can be copied from. So it lies on top of the root for a
// while, where no lookup sees it, and where it needs no folder of the host's.
func (c *compiler) raiseStage(v View) {
	var masks []Step
	for i := range v.Len() {
		s := v.Step(i)
		if s.Path = ""; (s.Op == Replace || s.Op == Mask) && c.staged[s] == "" {
			masks = append(masks, s)
			c.staged[s] = "hidden-" + decimal(uint32(len(masks)))
		}
	}
	if len(masks) == 0 {
		return
	}
	c.call(sysFsopen, c.text("tmpfs"), cloexecFlag).Save = scratchSlot
	c.on(scratchSlot, sysFsconfig, create)
	c.on(scratchSlot, sysFsmount, cloexecFlag).Save = stageSlot
	c.on(scratchSlot, syscall.SYS_CLOSE)
	c.on(stageSlot, sysMoveMount, c.text(""), here, c.text("/"), fromItself)
	c.on(stageSlot, syscall.SYS_FCHDIR)
	for _, s := range masks {
		if name := c.text(c.staged[s]); s.Op == Replace {
			c.create(name, s.Text)
		} else {
			c.call(syscall.SYS_MKNODAT, here, name, syscall.S_IFSOCK)
		}
	}
	c.freeze(stageSlot)
}

func (c *compiler) strikeStage() {
	if len(c.staged) > 0 {
		c.call(syscall.SYS_UMOUNT2, c.text("."), syscall.MNT_DETACH)
		c.on(stageSlot, syscall.SYS_CLOSE)
	}
}
