package mounts

import (
	"syscall"
	"unsafe"
)

// A packet is a short program on its way to a process that has stayed in the view. It is sent as far as its data goes.
type packet struct {
	count int
	calls [24]Call
	data  [16 << 10]uint64
}

// An argument with these top bits is an offset in a packet's data. No flag or length has them.
const (
	tagShift = 8*unsafe.Sizeof(uintptr(0)) - 8
	tag      = 0x55 << tagShift
)

// Pack returns the packet for one step that covers a path, or nil if its text is too long for one.
func Pack(s Step) []byte {
	var v View
	v.Add(Mend, "", "")
	v.Add(s.Op, s.Path, s.Text)
	v.Add(Enter, "/", "")
	p, used := new(packet), 0
	room := bytesOf(&p.data)
	calls, _ := Compile(v, func(data []byte) uintptr {
		at := used
		copy(room[min(at, len(room)):], data)
		used += (len(data) + 7) &^ 7
		return tag + uintptr(at)
	})
	if p.count = copy(p.calls[:], calls); used > len(room) || p.count < len(calls) {
		return nil
	}
	return bytesOf(p)[:unsafe.Offsetof(p.data)+uintptr(used)]
}

// An Inbox is a Program that a forked process can fill again and again.
type Inbox struct {
	Program
	packet *packet
}

// NewInbox lays one out, before the fork.
func NewInbox() *Inbox {
	p := new(packet)
	return &Inbox{Program{calls: p.calls[:], slots: make([]uintptr, firstKept)}, p}
}

// Receive takes a packet for Run. It fails when the sender has gone.
//
//go:nosplit
//go:norace
func (in *Inbox) Receive(socket int) bool {
	p := in.packet
	n, _, errno := syscall.RawSyscall6(syscall.SYS_READ, uintptr(socket), uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p), 0, 0, 0)
	if errno != 0 || n < unsafe.Offsetof(p.data) {
		return false
	}
	in.next, in.lockAt = 0, p.count
	for i := range p.count {
		for j := range p.calls[i].Args {
			if arg := &p.calls[i].Args[j]; *arg>>tagShift == tag>>tagShift {
				*arg += uintptr(unsafe.Pointer(&p.data)) - tag
			}
		}
	}
	return true
}
