package mounts

import (
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestAPacketArrivesWithAddressesInTheInbox(t *testing.T) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(ends[1])
	in := NewInbox()
	for _, s := range []Step{{Replace, "/a", strings.Repeat("text ", 9000)}, {Mask, "/b", ""}, {Hide, "/c", ""}, {ReadOnly, "/d", ""}} {
		if _, err := unix.Write(ends[0], Pack(s)); err != nil || !in.Receive(ends[1]) {
			t.Fatalf("%s: %v", s.Path, err)
		}
		var v View
		v.Add(Mend, "", "")
		v.Add(s.Op, s.Path, s.Text)
		v.Add(Enter, "/", "")
		var m memory
		want, _ := Compile(v, m.place)
		if in.lockAt != len(want) {
			t.Fatalf("%s: %d calls, want %d", s.Path, in.lockAt, len(want))
		}
		for i, c := range want {
			for j, arg := range c.Args {
				if k := (arg - firstAddress) / 8; k < uintptr(len(m)) {
					c.Args[j] = in.calls[i].Args[j]
					if at := c.Args[j] - uintptr(unsafe.Pointer(&in.packet.data)); !strings.HasPrefix(string(bytesOf(&in.packet.data)[at:]), m[k]) {
						t.Errorf("%s: call %d does not point to %.40q", s.Path, i, m[k])
					}
				}
			}
			if in.calls[i] != c {
				t.Errorf("%s: got %+v, want %+v", s.Path, in.calls[i], c)
			}
		}
	}
	if Pack(Step{Replace, "/a", strings.Repeat("x", 1<<20)}) != nil {
		t.Error("a text that does not fit was packed")
	}
	if unix.Close(ends[0]); in.Receive(ends[1]) {
		t.Error("a packet came from a sender that has gone")
	}
}
