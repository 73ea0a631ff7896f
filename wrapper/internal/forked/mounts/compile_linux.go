package mounts

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// The mount API of Linux 5.12 has the same numbers on every architecture.
const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysFsopen       = 430
	sysFsconfig     = 431
	sysFsmount      = 432
	sysMountSetattr = 442

	here        = ^uintptr(99) // AT_FDCWD
	noFollow    = 0x100
	emptyPath   = 0x1000
	recursive   = 0x8000
	cloneTree   = 1 | syscall.O_CLOEXEC | noFollow | recursive
	fromItself  = 4 // MOVE_MOUNT_F_EMPTY_PATH
	cloexecFlag = 1 // of fsopen and fsmount
	create      = 6 // FSCONFIG_CMD_CREATE
)

// A Call is one system call. Descriptors pass between calls in numbered slots.
type Call struct {
	Number uintptr
	Args   [6]uintptr
	Load   int  // if not 0, the first argument is what this slot holds
	Save   int  // if not 0, the result goes to this slot
	Step   int  // which of the view's steps it belongs to
	Racy   bool // the path may have gone since the plan, and the rest of the step is then left out
}

// The slots that every view has. Those of kept trees follow.
const (
	scratchSlot = iota + 1
	shelfSlot
	netSlot
	userSlot
	firstKept
)

type compiler struct {
	place   func(data []byte) uintptr
	calls   []Call
	step    int
	slots   int
	kept    map[string]*tree
	layered []int           // the slots of the mounts under a layer
	shelved map[Step]string // the name on the shelf of each mask, by what it holds
	frozen  uintptr         // a struct mount_attr
}

// A tree is one that Keep has copied.
type tree struct {
	copy   int // its slot
	mounts int // how many have been put into what is at its path now
	under  int // the slot of the mount under its layer
}

// crowded is the number of mounts in a tree from which it gets a layer.
const crowded = 64

// Compile turns a view into calls, and says how many slots they need. place stores constant data
// at an aligned address, and returns that.
func Compile(v View, place func(data []byte) uintptr) (calls []Call, slots int) {
	c := &compiler{place: place, slots: firstKept, kept: map[string]*tree{}, shelved: map[Step]string{}, calls: make([]Call, 0, 4*v.Len())}
	c.frozen = place(bytesOf(&[4]uint64{0: 1})) // MOUNT_ATTR_RDONLY
	for c.step = 0; c.step < v.Len(); c.step++ {
		c.compile(v, v.Step(c.step))
	}
	return c.calls, c.slots
}

func (c *compiler) compile(v View, s Step) {
	const inert = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC
	path := c.text(s.Path)
	switch s.Op {
	case Join:
		if s.Path == "user" {
			c.on(userSlot, sysSetns(), syscall.CLONE_NEWUSER)
		} else {
			c.on(netSlot, sysSetns(), syscall.CLONE_NEWNET)
		}
	case User:
		c.enterUserNamespace(v.Step(0).Op == Join)
	case Unlink:
		c.call(syscall.SYS_UNSHARE, syscall.CLONE_NEWNET)
	case Begin:
		c.call(syscall.SYS_UNSHARE, syscall.CLONE_NEWNS)
		// As a slave it still gets what the host mounts later, such as an automounted folder.
		c.call(syscall.SYS_MOUNT, 0, c.text("/"), 0, syscall.MS_REC|syscall.MS_SLAVE)
		c.fillShelf(v, "/")
	case Mend:
		c.fillShelf(v, "/proc/self/attr") // on the root, the running child would meet it at each ".."
	case Keep:
		c.kept[s.Path] = &tree{copy: c.newSlot()}
		c.call(sysOpenTree, here, path, cloneTree).Save = c.kept[s.Path].copy
	case Pin, ReadOnly:
		first := c.clone(s.Path, path)
		first.Save, first.Racy = scratchSlot, true
		if s.Op == ReadOnly {
			c.freeze(scratchSlot)
		}
		c.attach(scratchSlot, path, true)
	case Attach:
		kept := c.kept[s.Path]
		if s.Text != "" {
			kept = c.kept[s.Text]
		}
		kept.mounts = 0
		c.attach(kept.copy, path, false)
	case Freeze:
		c.call(sysMountSetattr, here, path, recursive|noFollow, c.frozen, 32)
	case Hide:
		c.call(syscall.SYS_MOUNT, c.text("hermex"), path, c.text("tmpfs"), inert|syscall.MS_RDONLY, c.text("mode=755")).Racy = true
	case Hollow:
		c.call(syscall.SYS_MOUNT, c.text("hermex"), path, c.text("tmpfs"), inert&^syscall.MS_NOEXEC, c.text("mode=755"))
	case Fresh:
		c.call(syscall.SYS_MOUNT, c.text("hermex"), path, c.text("tmpfs"), inert&^syscall.MS_NOEXEC, c.text("mode=1777"))
	case Folder:
		c.call(syscall.SYS_MKDIRAT, here, path, 0o755)
	case File:
		c.create(path, s.Text)
	case Link:
		c.call(syscall.SYS_SYMLINKAT, c.text(s.Text), here, path)
	case Replace, Mask:
		c.on(shelfSlot, sysOpenTree, c.text(c.shelved[Step{Op: s.Op, Text: s.Text}]), cloneTree).Save = scratchSlot
		c.attach(scratchSlot, path, true)
	case Enter:
		c.removeShelf()
		for _, slot := range c.layered {
			c.on(slot, syscall.SYS_CLOSE)
		}
		c.call(syscall.SYS_CHDIR, path)
	case Share:
		c.call(syscall.SYS_MOUNT, 0, c.text("/"), 0, syscall.MS_REC|syscall.MS_SHARED)
	case Lock:
		c.lock(s.Text)
	}
}

// clone copies what is at a path. For that the kernel goes through all mounts on the mount that it
// copies from, so a thousand repositories would cost a million rounds. A crowded tree is therefore
// covered with a layer of itself. New mounts go on the layer, and are copied from under it.
func (c *compiler) clone(file string, placed uintptr) *Call {
	var t *tree
	var dir string
	for i := range len(file) {
		if file[i] == '/' && c.kept[file[:i]] != nil {
			t, dir = c.kept[file[:i]], file[:i]
		}
	}
	if t != nil {
		t.mounts++
	}
	if t == nil || t.mounts < crowded {
		return c.call(sysOpenTree, here, placed, cloneTree)
	}
	if t.mounts == crowded {
		top := c.text(dir)
		t.under = c.newSlot()
		c.layered = append(c.layered, t.under)
		c.call(sysOpenTree, here, top, syscall.O_CLOEXEC|noFollow).Save = t.under
		c.call(sysOpenTree, here, top, cloneTree).Save = scratchSlot
		c.attach(scratchSlot, top, false)
	}
	return c.on(t.under, sysOpenTree, c.text(file[len(dir)+1:]), cloneTree)
}

func (c *compiler) newSlot() int {
	c.slots++
	return c.slots - 1
}

func (c *compiler) call(number uintptr, args ...uintptr) *Call {
	c.calls = append(c.calls, Call{Number: number, Step: c.step})
	last := &c.calls[len(c.calls)-1]
	copy(last.Args[:], args)
	return last
}

// on makes a call whose first argument is the descriptor in a slot.
func (c *compiler) on(slot int, number uintptr, args ...uintptr) *Call {
	last := c.call(number)
	last.Load = slot
	copy(last.Args[1:], args)
	return last
}

func (c *compiler) text(s string) uintptr { return c.place(append([]byte(s), 0)) }

func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

func (c *compiler) freeze(slot int) {
	c.on(slot, sysMountSetattr, c.text(""), recursive|emptyPath, c.frozen, 32)
}

// attach follows no link at the path, so it can pin one.
func (c *compiler) attach(slot int, path uintptr, racy bool) {
	c.on(slot, sysMoveMount, c.text(""), here, path, fromItself).Racy = racy
	c.on(slot, syscall.SYS_CLOSE)
}

func (c *compiler) create(path uintptr, text string) {
	mode := uintptr(0o600)
	if len(text) > 2 && text[:2] == "#!" {
		mode = 0o700
	}
	c.call(syscall.SYS_OPENAT, here, path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_CLOEXEC, mode).Save = scratchSlot
	if len(text) >= len(ForAll) && text[:len(ForAll)] == ForAll {
		c.on(scratchSlot, syscall.SYS_FCHMOD, 0o644)
	}
	c.write(text)
}

// write writes to the file in the scratch slot, and closes it.
func (c *compiler) write(text string) {
	if text != "" {
		c.on(scratchSlot, syscall.SYS_WRITE, c.text(text), uintptr(len(text)))
	}
	c.on(scratchSlot, syscall.SYS_CLOSE)
}

// enterUserNamespace maps the user and the group to themselves, which is all that needs no privilege.
// In the one that owns a network they are both 0, and this gives them their numbers back.
func (c *compiler) enterUserNamespace(joined bool) {
	identity := func(id int) string {
		if joined {
			return raw.Decimal(uint32(id)) + " 0 1"
		}
		return raw.Decimal(uint32(id)) + " " + raw.Decimal(uint32(id)) + " 1"
	}
	c.call(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 1) // or the files below would be root's
	c.call(syscall.SYS_UNSHARE, syscall.CLONE_NEWUSER)
	for _, file := range [...][2]string{{"setgroups", "deny"}, {"uid_map", identity(syscall.Geteuid())}, {"gid_map", identity(syscall.Getegid())}} {
		c.call(syscall.SYS_OPENAT, here, c.text("/proc/self/"+file[0]), syscall.O_WRONLY|syscall.O_CLOEXEC).Save = scratchSlot
		c.write(file[1])
	}
}
