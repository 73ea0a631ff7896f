package mounts

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

// A memory gives equal data the same made-up address, so that calls compare by what they point to.
type memory []string

const firstAddress = 0x70000000

func (m *memory) place(data []byte) uintptr {
	if !slices.Contains(*m, string(data)) {
		*m = append(*m, string(data))
	}
	return firstAddress + 8*uintptr(slices.Index(*m, string(data)))
}

func (m *memory) show(calls []Call) (text string) {
	for _, c := range calls {
		text += fmt.Sprintf("step %d: call %d", c.Step, c.Number)
		for _, arg := range c.Args {
			if i := (arg - firstAddress) / 8; i < uintptr(len(*m)) {
				text += fmt.Sprintf(" %.40q", (*m)[i])
			} else {
				text += fmt.Sprintf(" %#x", arg)
			}
		}
		text += fmt.Sprintf(", load %d, save %d, racy %v\n", c.Load, c.Save, c.Racy)
	}
	return text
}

// An expected is a call in the words of x/sys. A string among its arguments stands for its address.
type expected struct {
	number uintptr
	args   []any
	save   slot
	racy   bool
}

// A slot as the first argument stands for the descriptor in it.
type slot int

const scratch, shelf, kept = slot(scratchSlot), slot(shelfSlot), slot(firstKept)

func sys(number uintptr, args ...any) expected { return expected{number: number, args: args} }
func (e expected) into(s slot) expected        { e.save = s; return e }
func (e expected) ifThere() expected           { e.racy = true; return e }

func (e expected) in(m *memory, step int) Call {
	c := Call{Number: e.number, Save: int(e.save), Step: step, Racy: e.racy}
	for i, arg := range e.args {
		switch arg := arg.(type) {
		case slot:
			c.Load = int(arg)
		case string:
			c.Args[i] = m.place([]byte(arg + "\x00"))
		case []byte:
			c.Args[i] = m.place(arg)
		default:
			c.Args[i] = uintptr(arg.(int))
		}
	}
	return c
}

// A compiled is a step with its calls.
type compiled struct {
	Step
	calls []expected
}

func step(op Op, path, text string, calls ...expected) compiled {
	return compiled{Step{op, path, text}, calls}
}

func checkCalls(t *testing.T, m *memory, steps ...compiled) {
	t.Helper()
	var v View
	var want []Call
	for i, s := range steps {
		v.Add(s.Op, s.Path, s.Text)
		for _, e := range s.calls {
			want = append(want, e.in(m, i))
		}
	}
	if got, _ := Compile(v, m.place); !slices.Equal(got, want) {
		t.Errorf("got:\n%swant:\n%s", m.show(got), m.show(want))
	}
}

const (
	cwd       = unix.AT_FDCWD
	wholeCopy = unix.OPEN_TREE_CLONE | unix.OPEN_TREE_CLOEXEC | unix.AT_SYMLINK_NOFOLLOW | unix.AT_RECURSIVE
	dataOnly  = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
)

var (
	readOnlyAttr = bytesOf(&unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	ownNamespace = []expected{
		sys(unix.SYS_UNSHARE, unix.CLONE_NEWNS),
		sys(unix.SYS_MOUNT, 0, "/", 0, unix.MS_REC|unix.MS_SLAVE),
	}
)

func copies(path string) expected { return sys(unix.SYS_OPEN_TREE, cwd, path, wholeCopy) }
func closes(s slot) expected      { return sys(unix.SYS_CLOSE, s) }
func writes(text string) expected { return sys(unix.SYS_WRITE, scratch, text, len(text)) }

func moves(s slot, to string) expected {
	return sys(unix.SYS_MOVE_MOUNT, s, "", cwd, to, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

func freezes(s slot) expected {
	const flags = unix.AT_RECURSIVE | unix.AT_EMPTY_PATH
	return sys(unix.SYS_MOUNT_SETATTR, s, "", flags, readOnlyAttr, unix.MOUNT_ATTR_SIZE_VER0)
}

func creates(path string) expected {
	return sys(unix.SYS_OPENAT, cwd, path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC, 0o600).into(scratch)
}

func TestTheCallsOfAStepThatStandsAlone(t *testing.T) {
	const whole = unix.AT_RECURSIVE | unix.AT_SYMLINK_NOFOLLOW
	for name, s := range map[string]compiled{
		"Begin": step(Begin, "", "", ownNamespace...),
		"Pin": step(Pin, "/a", "",
			copies("/a").into(scratch).ifThere(), moves(scratch, "/a").ifThere(), closes(scratch)),
		"ReadOnly": step(ReadOnly, "/a", "",
			copies("/a").into(scratch).ifThere(), freezes(scratch), moves(scratch, "/a").ifThere(), closes(scratch)),
		"Freeze": step(Freeze, "/a", "",
			sys(unix.SYS_MOUNT_SETATTR, cwd, "/a", whole, readOnlyAttr, unix.MOUNT_ATTR_SIZE_VER0)),
		"Hide": step(Hide, "/a", "",
			sys(unix.SYS_MOUNT, "hermex", "/a", "tmpfs", dataOnly|unix.MS_RDONLY, "mode=755").ifThere()),
		"Hollow":        step(Hollow, "/a", "", sys(unix.SYS_MOUNT, "hermex", "/a", "tmpfs", dataOnly&^unix.MS_NOEXEC, "mode=755")),
		"Folder":        step(Folder, "/a", "", sys(unix.SYS_MKDIRAT, cwd, "/a", 0o755)),
		"File":          step(File, "/a", "café", creates("/a"), writes("café"), closes(scratch)),
		"an empty File": step(File, "/a", "", creates("/a"), closes(scratch)),
		"Link":          step(Link, "/a", "../b", sys(unix.SYS_SYMLINKAT, "../b", cwd, "/a")),
		"Enter":         step(Enter, "/a", "", sys(unix.SYS_CHDIR, "/a")),
	} {
		t.Run(name, func(t *testing.T) { checkCalls(t, new(memory), s) })
	}
}

func TestUserMapsTheCallerToItself(t *testing.T) {
	opens := func(name string) expected {
		return sys(unix.SYS_OPENAT, cwd, "/proc/self/"+name, unix.O_WRONLY|unix.O_CLOEXEC).into(scratch)
	}
	checkCalls(t, new(memory), step(User, "", "",
		sys(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1), sys(unix.SYS_UNSHARE, unix.CLONE_NEWUSER),
		opens("setgroups"), writes("deny"), closes(scratch),
		opens("uid_map"), writes(fmt.Sprintf("%d %[1]d 1", uint32(os.Geteuid()))), closes(scratch),
		opens("gid_map"), writes(fmt.Sprintf("%d %[1]d 1", uint32(os.Getegid()))), closes(scratch),
	))
	for _, id := range []uint32{0, 9, 10, 1000, 65534, 1<<32 - 2} {
		if got := raw.Decimal(id); got != fmt.Sprint(id) {
			t.Errorf("%d is written as %s", id, got)
		}
	}
}

func TestAttachTakesTheCopyOfItsOwnPath(t *testing.T) {
	checkCalls(t, new(memory),
		step(Keep, "/a", "", copies("/a").into(kept)),
		step(Keep, "/b", "", copies("/b").into(kept+1)),
		step(Attach, "/b", "", moves(kept+1, "/b"), closes(kept+1)),
		step(Attach, "/a", "", moves(kept, "/a"), closes(kept)),
	)
}

func TestEqualMasksShareAFileOnTheShelf(t *testing.T) {
	ages := func(name string) expected {
		return sys(unix.SYS_UTIMENSAT, cwd, name, bytesOf(&[2]unix.Timespec{{Sec: longAgo}, {Sec: longAgo}}))
	}
	covers := func(op Op, path, text, name string) compiled {
		return step(op, path, text,
			sys(unix.SYS_OPEN_TREE, shelf, name, wholeCopy).into(scratch), moves(scratch, path).ifThere(), closes(scratch))
	}
	checkCalls(t, new(memory),
		step(Begin, "", "", slices.Concat(ownNamespace, []expected{
			sys(unix.SYS_FSOPEN, "tmpfs", unix.FSOPEN_CLOEXEC).into(scratch),
			sys(unix.SYS_FSCONFIG, scratch, unix.FSCONFIG_CMD_CREATE),
			sys(unix.SYS_FSMOUNT, scratch, unix.FSMOUNT_CLOEXEC).into(shelf), closes(scratch),
			moves(shelf, "/"), sys(unix.SYS_FCHDIR, shelf),
			creates("hidden-1"), writes("text"), closes(scratch), ages("hidden-1"),
			sys(unix.SYS_MKNODAT, cwd, "hidden-2", unix.S_IFSOCK),
			creates("hidden-3"), closes(scratch), ages("hidden-3"),
			freezes(shelf),
		})...),
		covers(Replace, "/a", "text", "hidden-1"),
		covers(Mask, "/b", "", "hidden-2"),
		covers(Replace, "/c", "", "hidden-3"),
		covers(Replace, "/d", "text", "hidden-1"),
		covers(Mask, "/e", "", "hidden-2"),
		step(Enter, "/f", "", sys(unix.SYS_UMOUNT2, ".", unix.MNT_DETACH), closes(shelf), sys(unix.SYS_CHDIR, "/f")),
	)
}

func TestLockInstallsThisMachinesFilter(t *testing.T) {
	for text, keyrings := range map[string]bool{"": false, Keyrings: true} {
		var m memory
		var v View
		v.Add(Lock, "", text)
		calls, _ := Compile(v, m.place)
		if len(calls) != 1 {
			t.Fatal(m.show(calls))
		}
		// The struct has padding, so its fields are compared and not its bytes.
		at := func(address uintptr) string { return m[(address-firstAddress)/8] }
		program := []byte(at(calls[0].Args[2]))
		prctl := sys(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, program).in(&m, 0)
		var length uint16
		var address uintptr
		copy(bytesOf(&length), program[unsafe.Offsetof(unix.SockFprog{}.Len):])
		copy(bytesOf(&address), program[unsafe.Offsetof(unix.SockFprog{}.Filter):])
		var want strings.Builder
		code := lockFilter(runtime.GOARCH, text)
		for _, instruction := range code {
			want.Write(bytesOf(&instruction))
		}
		if calls[0] != prctl || int(length) != len(code) || at(address) != want.String() {
			t.Errorf("keyrings %v: %d instructions in %s", keyrings, length, m.show(calls))
		}
	}
}

// drawView has the groups in the order that step.go gives, and attaches each copy once.
func drawView(t *rapid.T) (v View) {
	path, text := rapid.StringMatching(`/[a-h]`), rapid.SampledFrom([]string{"", "one", "two"})
	op := rapid.SampledFrom([]Op{Freeze, ReadOnly, Hide, Hollow, Folder, File, Link, Replace, Mask})
	if rapid.Bool().Draw(t, "user") {
		v.Add(User, "", "")
	}
	v.Add(Begin, "", "")
	var middle []Step
	for _, copied := range rapid.SliceOfNDistinct(path, 0, 5, rapid.ID).Draw(t, "copies") {
		v.Add(Keep, copied, "")
		middle = append(middle, Step{Op: Attach, Path: copied})
	}
	for _, pinned := range rapid.SliceOf(path).Draw(t, "pins") {
		v.Add(Pin, pinned, "")
	}
	for i := range rapid.IntRange(0, 3*crowded).Draw(t, "crowd") {
		v.Add(Pin, fmt.Sprint("/a/", i), "")
		middle = append(middle, Step{Op: ReadOnly, Path: fmt.Sprint("/b/", i)})
	}
	for _, op := range rapid.SliceOf(op).Draw(t, "ops") {
		middle = append(middle, Step{op, path.Draw(t, "path"), text.Draw(t, "text")})
	}
	for _, s := range rapid.Permutation(middle).Draw(t, "order") {
		v.Add(s.Op, s.Path, s.Text)
	}
	v.Add(Enter, "/", "")
	v.Add(Lock, "", text.Draw(t, "keyrings"))
	return v
}

func TestEachDescriptorIsSavedUsedAndClosed(t *testing.T) {
	opening := []uintptr{unix.SYS_OPENAT, unix.SYS_OPEN_TREE, unix.SYS_FSOPEN, unix.SYS_FSMOUNT}
	rapid.Check(t, func(t *rapid.T) {
		var m memory
		calls, slots := Compile(drawView(t), m.place)
		open := map[int]bool{}
		for i, c := range calls {
			fail := func(why string) { t.Fatalf("the last call %s:\n%s", why, m.show(calls[:i+1])) }
			switch {
			case max(c.Load, c.Save) >= slots:
				fail("has a slot that does not exist")
			case c.Load != 0 && !open[c.Load]:
				fail("loads an empty slot")
			case open[c.Save]:
				fail("overwrites an open descriptor")
			case slices.Contains(opening, c.Number) != (c.Save != 0):
				fail("drops a descriptor, or saves what is none")
			case c.Save != 0:
				open[c.Save] = true
			case c.Number == unix.SYS_CLOSE:
				delete(open, c.Load)
			}
		}
		if len(open) > 0 {
			t.Fatalf("the slots %v stay open:\n%s", open, m.show(calls))
		}
	})
}

// Run leaves out the rest of a step whose path has gone. No later step may need what that would have made.
func TestAStepCanBeLeftOutWhereItsPathMayHaveGone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var m memory
		calls, _ := Compile(drawView(t), m.place)
		savedIn, racy := map[int]int{}, map[int]bool{}
		for _, c := range calls {
			if from, unsure := savedIn[c.Load]; c.Load != 0 && unsure && from != c.Step {
				t.Fatalf("step %d needs step %d:\n%s", c.Step, from, m.show(calls))
			}
			if racy[c.Step] = racy[c.Step] || c.Racy; racy[c.Step] {
				savedIn[c.Save] = c.Step
			} else {
				delete(savedIn, c.Save) // it comes before the call that may fail
			}
		}
	})
}
