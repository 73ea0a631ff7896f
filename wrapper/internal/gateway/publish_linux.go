package gateway

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A publisher leads ports of the host's loopback to the child's.
type publisher struct {
	ns      namespace
	inside  netlink // tells where the child listens
	blind   error   // or else why it does not
	traffic *traffic
	tell    teller
	isDoor  func(netip.AddrPort) bool

	mu    sync.Mutex
	ports map[uint16][]net.Listener
}

// mostFound bounds the ports that "all" publishes at a time.
const mostFound = 256

// look runs inside the namespace.
func (p *publisher) look() {
	if p.inside, p.blind = openNetlink(unix.NETLINK_SOCK_DIAG); p.blind == nil {
		_, p.blind = p.inside.listening()
	}
}

func (p *publisher) start(ns namespace, order *standin.Network) error {
	p.ns = ns
	for _, port := range order.Publish {
		if problem := p.open(uint16(port)); problem != nil {
			return problem
		}
	}
	if !order.PublishAll && !order.Serves {
		return nil
	}
	if p.blind == nil {
		go p.follow(order.PublishAll)
	} else if order.PublishAll {
		return &standin.Problem{Message: "cannot find the child's ports for publish: " + cause(p.blind), Hint: "list the ports, or load the kernel's module tcp_diag"}
	}
	return nil
}

func (p *publisher) open(port uint16) *standin.Problem {
	var listeners []net.Listener
	for _, ip := range loopbacks() {
		listener, err := listen(netip.AddrPortFrom(ip, port), false)
		if err == nil {
			listeners = append(listeners, listener)
		} else if ip.Is4() || errors.Is(err, unix.EADDRINUSE) { // a host need not have IPv6
			closeAll(listeners)
			hint := "end what listens there, or use another port"
			if errors.Is(err, unix.EACCES) {
				hint = "use a port from 1024 on, or run hermex as root"
			}
			return &standin.Problem{Message: fmt.Sprintf("cannot publish port %d on this machine's loopback: %s", port, cause(err)), Hint: hint}
		}
	}
	for _, listener := range listeners {
		p.traffic.serve(listener, func(c *Conn) { p.leadIn(c, port) })
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ports[port] = listeners
	return nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		listener.Close()
	}
}

func (p *publisher) leadIn(c *Conn, port uint16) {
	var child *net.TCPConn
	err := p.ns.do(func() (err error) {
		for _, ip := range loopbacks() {
			if address := netip.AddrPortFrom(ip, port); p.isDoor(address) { // it would lead back here
				return unix.ELOOP
			} else if child, err = net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(address)); err == nil {
				break
			}
		}
		return err
	})
	if err == nil {
		c.join(child, c.TCPConn, "a client of a published port", nil)
	}
}

// follow looks where the child listens. It publishes all those ports, or else says which ones nobody can reach.
func (p *publisher) follow(all bool) {
	every := 2 * time.Second
	if all {
		every = 50 * time.Millisecond
	}
	found, told := map[uint16]bool{}, map[uint16]bool{}
	for range time.Tick(every) {
		list, err := p.inside.listening()
		if err != nil {
			continue
		}
		now := map[uint16]bool{}
		for _, address := range list {
			port, ip := address.Port(), address.Addr()
			if !ip.IsUnspecified() && (!all || !slices.Contains(loopbacks(), ip)) || p.isDoor(address) {
				continue
			}
			problem := &standin.Problem{
				Message: fmt.Sprintf("the child listens on port %d, which nothing outside its own network reaches", port),
				Hint:    fmt.Sprintf("add publish = [%d] for this machine's loopback; for other machines, give it a socket unit or do without network", port),
			}
			if now[port] = true; p.has(port) {
				continue
			} else if all && len(found) < mostFound {
				problem = p.open(port)
			}
			if problem == nil {
				found[port] = true
			} else if !told[port] {
				told[port] = true
				p.tell(standin.Event{Notice: problem})
			}
		}
		for port := range found {
			if !now[port] {
				p.close(port)
				delete(found, port)
			}
		}
	}
}

func (p *publisher) has(port uint16) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ports[port] != nil
}

func (p *publisher) close(port uint16) {
	p.mu.Lock()
	defer p.mu.Unlock()
	closeAll(p.ports[port])
	delete(p.ports, port)
}

// hostListens reports whether another program has a port of the host's loopback.
func (p *publisher) hostListens(port uint16) bool {
	outside, err := openNetlink(unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return false
	}
	defer unix.Close(int(outside))
	list, _ := outside.listening() // without an answer there is no hint to give
	return !p.has(port) && slices.ContainsFunc(list, func(a netip.AddrPort) bool {
		return a.Port() == port && (a.Addr().IsLoopback() || a.Addr().IsUnspecified())
	})
}
