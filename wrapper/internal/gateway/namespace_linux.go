package gateway

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

// A namespace is the descriptor of a child's.
type namespace int

// onOwnThread runs a function on a thread that ends with it. Without privileges, none gets back to the host's network.
func onOwnThread(run func() error) error {
	done := make(chan error)
	go func() {
		if runtime.LockOSThread(); unix.Gettid() == unix.Getpid() { // the main thread cannot end
			defer runtime.UnlockOSThread()
			done <- onOwnThread(run)
			return
		}
		done <- run()
	}()
	return <-done
}

// newNamespace makes one, and runs first in there.
func newNamespace(first func() error) (ns namespace, err error) {
	err = onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		fd, err := unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if ns = namespace(fd); err == nil {
			err = furnish()
		}
		if err != nil {
			return err
		}
		return first()
	})
	return ns, err
}

// do runs a function whose sockets belong to the namespace.
func (ns namespace) do(run func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(ns), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return run()
	})
}

// ownAddress is the one that the child has. With only 127.0.0.1, a resolver would take IPv4 for missing.
func ownAddress() netip.Addr { return hosts.MadeUp().Addr().Next() }

// furnish brings the loopback device up, and leads every address to it.
func furnish() error {
	const device, create = 1, unix.NLM_F_CREATE | unix.NLM_F_ACK
	link, err := openNetlink(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(int(link))
	everything := func(family uint8) unix.RtMsg {
		return unix.RtMsg{Family: family, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL}
	}
	own, through := ownAddress().As4(), unix.RtAttr{Len: 8, Type: unix.RTA_OIF}
	_, up := link.ask(unix.RTM_NEWLINK, unix.NLM_F_ACK, unix.IfInfomsg{Index: device, Flags: unix.IFF_UP, Change: unix.IFF_UP})
	_, address := link.ask(unix.RTM_NEWADDR, create, unix.IfAddrmsg{Family: unix.AF_INET, Prefixlen: 32, Index: device}, unix.RtAttr{Len: 8, Type: unix.IFA_LOCAL}, own)
	_, route := link.ask(unix.RTM_NEWROUTE, create, everything(unix.AF_INET), through, uint32(device), unix.RtAttr{Len: 8, Type: unix.RTA_PREFSRC}, own)
	_, _ = link.ask(unix.RTM_NEWROUTE, create, everything(unix.AF_INET6), through, uint32(device)) // a kernel need not have IPv6
	return cmp.Or(up, address, route)
}

// A netlink is a socket for questions to the kernel, about the namespace in which it was opened.
type netlink int

func openNetlink(protocol int) (netlink, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	return netlink(fd), err
}

// ask sends a message of structs, and returns the bodies of the answers.
func (l netlink) ask(kind, flags uint16, parts ...any) (answers [][]byte, err error) {
	var message []byte
	for _, part := range append([]any{unix.NlMsghdr{Type: kind, Flags: unix.NLM_F_REQUEST | flags}}, parts...) {
		message, _ = binary.Append(message, binary.NativeEndian, part) // each has a fixed size
	}
	binary.NativeEndian.PutUint32(message, uint32(len(message)))
	if _, err := unix.Write(int(l), message); err != nil {
		return nil, err
	}
	for {
		buffer := make([]byte, 8<<10)
		n, err := unix.Read(int(l), buffer)
		if err != nil {
			return nil, err
		}
		list, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range list {
			if m.Header.Type != unix.NLMSG_DONE && m.Header.Type != unix.NLMSG_ERROR {
				answers = append(answers, m.Data)
			} else if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
				return nil, syscall.Errno(-code)
			} else {
				return answers, nil
			}
		}
	}
}

// listening takes a socket for NETLINK_SOCK_DIAG, and lists where TCP listens. /proc/net/tcp would go through every connection of the machine.
func (l netlink) listening() (list []netip.AddrPort, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		answers, err := l.ask(unix.SOCK_DIAG_BY_FAMILY, unix.NLM_F_DUMP, [4]uint8{family, unix.IPPROTO_TCP}, uint32(1<<unix.BPF_TCP_LISTEN), [48]byte{})
		if err != nil && family == unix.AF_INET {
			return nil, err
		}
		for _, socket := range answers { // a struct inet_diag_msg
			ip := netip.AddrFrom16([16]byte(socket[8:])).Unmap()
			if family == unix.AF_INET {
				ip = netip.AddrFrom4([4]byte(socket[8:]))
			}
			list = append(list, netip.AddrPortFrom(ip, binary.BigEndian.Uint16(socket[4:])))
		}
	}
	return list, nil
}
