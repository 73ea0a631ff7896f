package gateway

import (
	"encoding/binary"
	"net/netip"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// refusals hears how the namespace's kernel refuses a connection, with a reset that has the sequence number 0.
// That is the only trace of an address or a port that is not listed.
type refusals struct {
	mu      sync.Mutex // held from a packet's reading to its report
	sockets []*os.File
	report  func(netip.AddrPort)
}

// watchRefusals runs in the namespace.
func watchRefusals(report func(netip.AddrPort)) (*refusals, error) {
	const resetAndAck, sequence, flags = 0x14, 4, 13
	r := &refusals{report: report}
	// The packets of IPv4 come with their header, which is 20 bytes in such a reset.
	for _, kind := range []struct{ family, header uint32 }{{unix.AF_INET, 20}, {unix.AF_INET6, 0}} {
		filter := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: kind.header + flags},
			{Code: unix.BPF_JMP | unix.BPF_JEQ, K: resetAndAck, Jf: 3},
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: kind.header + sequence},
			{Code: unix.BPF_JMP | unix.BPF_JEQ, K: 0, Jf: 1},
			{Code: unix.BPF_RET, K: kind.header + 2}, // up to its source port
			{Code: unix.BPF_RET, K: 0},
		}
		fd, err := unix.Socket(int(kind.family), unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_TCP)
		if err == nil {
			r.sockets = append(r.sockets, os.NewFile(uintptr(fd), "refusals"))
			err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
		}
		if err != nil && kind.family == unix.AF_INET { // a kernel need not have IPv6
			return nil, err
		}
	}
	return r, nil
}

func (r *refusals) start() {
	r.each(func(socket syscall.RawConn) {
		go socket.Read(func(fd uintptr) bool { r.read(fd); return false }) //nolint:errcheck // it reads until the process ends
	})
}

// flush returns when all that have happened have been reported.
func (r *refusals) flush() {
	r.each(func(socket syscall.RawConn) { _ = socket.Control(r.read) }) // it is never closed
}

func (r *refusals) each(use func(syscall.RawConn)) {
	for _, file := range r.sockets {
		if socket, err := file.SyscallConn(); err == nil {
			use(socket)
		}
	}
}

func (r *refusals) read(fd uintptr) {
	var packet [22]byte
	for more := true; more; {
		r.mu.Lock()
		n, from, err := unix.Recvfrom(int(fd), packet[:], 0)
		if more = err == nil && n >= 2; more {
			r.report(netip.AddrPortFrom(addressIn(from), binary.BigEndian.Uint16(packet[n-2:])))
		}
		r.mu.Unlock()
	}
}

func addressIn(from unix.Sockaddr) netip.Addr {
	if v4, ok := from.(*unix.SockaddrInet4); ok {
		return netip.AddrFrom4(v4.Addr)
	}
	return netip.AddrFrom16(from.(*unix.SockaddrInet6).Addr)
}
