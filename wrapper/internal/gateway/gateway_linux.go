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

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A Gateway serves one namespace.
type Gateway struct {
	ns        namespace
	asks      bool
	carry     func(*Conn, hosts.Target)
	tell      teller
	traffic   *traffic
	refusals  *refusals
	publisher *publisher
	mostDoors int

	mu      sync.Mutex
	entries []string
	list    hosts.List
	updated chan struct{} // closed by the next update
	doors   map[netip.AddrPort]*door
	names   map[string]*name
	at      map[netip.Addr]*name
	last    netip.Addr // that a name has got
}

// A door is a listener in the namespace that leads to a host.
type door struct {
	net.Listener
	target hosts.Target
}

// A name is one that the child has looked up.
type name struct {
	text string
	ip   netip.Addr
	used time.Time
}

const (
	mostNames = 2048
	// A name keeps its address at least so long after its last use. That is far longer than clients remember one.
	nameLasts = 10 * time.Minute
)

type teller func(standin.Event)

func (tell teller) notice(hint, format string, args ...any) {
	tell(standin.Event{Notice: &standin.Problem{Message: fmt.Sprintf(format, args...), Hint: hint}})
}

// Open makes the namespace, and serves it. carry gets each connection to a listed host, which is closed when it returns.
func Open(order *standin.Network, carry func(*Conn, hosts.Target), tell func(standin.Event)) (*Gateway, error) {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // it cannot fail
	// A connection takes two descriptors, and up to four more while it is busy.
	g := &Gateway{
		asks: order.Asks, carry: carry, tell: tell, traffic: newTraffic(int(min(limit.Cur/8, mostConnections)), tell), mostDoors: int(min(limit.Cur/5, 4*mostNames)),
		updated: make(chan struct{}), doors: map[netip.AddrPort]*door{}, names: map[string]*name{}, at: map[netip.Addr]*name{}, last: ownAddress(),
	}
	g.publisher = &publisher{traffic: g.traffic, tell: tell, isDoor: g.isDoor, ports: map[uint16][]net.Listener{}}
	var queries *net.UDPConn
	var err error
	g.ns, err = newNamespace(func() (err error) {
		if order.PublishAll || order.Serves {
			g.publisher.look()
		}
		if queries, err = net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 53}); err == nil {
			g.refusals, err = watchRefusals(g.refuse)
		}
		return err
	})
	if err != nil {
		return nil, &standin.Problem{
			Message: "cannot give the child a network of its own: " + cause(err),
			Hint:    "a unit needs net in RestrictNamespaces=, and AF_INET and AF_NETLINK in RestrictAddressFamilies=; otherwise see user.max_net_namespaces",
		}
	}
	if err := g.publisher.start(g.ns, order); err != nil {
		return nil, err
	}
	g.refusals.start()
	go serveNames(queries, g)
	return g, g.Update(order.Hosts)
}

// cause leaves out the operation and the addresses.
func cause(err error) string {
	if errno := unix.Errno(0); errors.As(err, &errno) {
		return errno.Error()
	}
	return err.Error()
}

// Namespace is a descriptor of it.
func (g *Gateway) Namespace() int { return int(g.ns) }

// Match says how the network has a target now.
func (g *Gateway) Match(t hosts.Target) hosts.Match {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.list.Match(t)
}

// Update replaces the entries. It returns once all that has been refused so far has been told.
func (g *Gateway) Update(entries []string) (err error) {
	g.refusals.flush()
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.updated)
	if g.updated = make(chan struct{}); slices.Equal(entries, g.entries) {
		return nil
	}
	g.entries, g.list = entries, hosts.Parse(entries, hosts.HTTPS, hosts.HTTP)
	for address, d := range g.doors {
		if g.list.Match(d.target) == hosts.Unlisted {
			g.shut(address)
		}
	}
	wanted := map[netip.AddrPort]string{}
	g.want(wanted, hosts.Localhost, loopbacks()...)
	for _, host := range g.list.Hosts() {
		if ip, err := netip.ParseAddr(host); err == nil {
			g.want(wanted, host, ip)
		}
	}
	for _, n := range g.names {
		g.want(wanted, n.text, n.ip)
	}
	return g.open(wanted)
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

// want adds the doors that a host lacks.
func (g *Gateway) want(wanted map[netip.AddrPort]string, host string, addresses ...netip.Addr) {
	for _, port := range g.list.Ports(host) {
		for _, ip := range addresses {
			if address := netip.AddrPortFrom(ip, port); g.doors[address] == nil {
				wanted[address] = host
			}
		}
	}
}

// open goes on after a failure, and returns the last.
func (g *Gateway) open(wanted map[netip.AddrPort]string) (failure error) {
	if len(wanted) == 0 {
		return nil
	}
	err := g.ns.do(func() error {
		for address, host := range wanted {
			t := hosts.Target{Host: host, Port: address.Port()}
			listener, err := net.Listener(nil), error(unix.EMFILE)
			if len(g.doors) < g.mostDoors {
				listener, err = listen(address, true)
			}
			switch {
			case err == nil:
				g.doors[address] = &door{listener, t}
				g.traffic.serve(listener, func(c *Conn) { g.use(address.Addr()); g.carry(c, t) })
			case errors.Is(err, unix.EADDRINUSE):
				failure = &standin.Problem{
					Message: fmt.Sprintf("the child has taken port %d for a server of its own, which gets the connections that are meant for %s", t.Port, t),
					Hint:    "have that server listen on 127.0.0.1 alone, or on another port",
				}
			case host != hosts.Localhost || address.Addr().Is4(): // a kernel need not have IPv6
				failure = &standin.Problem{Message: fmt.Sprintf("cannot lead the child to %s: %s", t, cause(err)), Hint: "check the limit on descriptors, or list fewer ports"}
			}
		}
		return nil
	})
	if err != nil {
		return &standin.Problem{Message: "cannot enter the child's network: " + cause(err), Hint: "see that no system call filter forbids setns"}
	}
	return failure
}

func (g *Gateway) shut(address netip.AddrPort) {
	g.doors[address].Close()
	delete(g.doors, address)
}

func (g *Gateway) isDoor(address netip.AddrPort) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.doors[address] != nil
}

func (g *Gateway) use(ip netip.Addr) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := g.at[ip]; n != nil {
		n.used = time.Now()
	}
}

// addressOf returns a listed name's, whose doors are then open.
func (g *Gateway) addressOf(text string) (netip.Addr, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ports := len(g.list.Ports(text))
	if ports == 0 {
		return netip.Addr{}, errUnlisted
	}
	n, isFull := g.names[text], func() bool { return len(g.names) >= mostNames || len(g.doors)+ports > g.mostDoors }
	if n == nil && isFull() {
		if g.forgetOld(); isFull() {
			g.tell.notice("have it use fewer hosts at a time", "the child has looked up %d names within minutes, and further ones fail", len(g.names))
			return netip.Addr{}, errFull
		}
	}
	if n == nil {
		n = &name{text: text, ip: g.nextAddress()}
		g.names[text], g.at[n.ip] = n, n
	}
	n.used = time.Now()
	wanted := map[netip.AddrPort]string{}
	g.want(wanted, text, n.ip)
	if problem := new(standin.Problem); errors.As(g.open(wanted), &problem) {
		g.tell(standin.Event{Notice: problem})
	}
	return n.ip, nil
}

// nextAddress goes round the whole range before it gives one again. Some programs take one that ends in 0 or 255 for no host's.
func (g *Gateway) nextAddress() netip.Addr {
	for {
		if g.last = g.last.Next(); !hosts.MadeUp().Contains(g.last) {
			g.last = ownAddress().Next()
		}
		if end := g.last.As4()[3]; g.at[g.last] == nil && end != 0 && end != 255 {
			return g.last
		}
	}
}

func (g *Gateway) forgetOld() {
	for _, n := range g.names {
		if time.Since(n.used) < nameLasts {
			continue
		}
		delete(g.names, n.text)
		delete(g.at, n.ip)
		for _, port := range g.list.Ports(n.text) {
			if address := netip.AddrPortFrom(n.ip, port); g.doors[address] != nil {
				g.shut(address)
			}
		}
	}
}

// lookUp answers for a name, and tells of one that it refuses.
func (g *Gateway) lookUp(text string) (netip.Addr, error) {
	ip, err := g.addressOf(text)
	if errors.Is(err, errUnlisted) && isOwnLoopback(text) {
		return loopbacks()[0], nil
	}
	if errors.Is(err, errUnlisted) && g.asks { // the operator may just have added it
		g.mu.Lock()
		updated := g.updated
		g.mu.Unlock()
		g.tell(standin.Event{Asks: true})
		select {
		case <-updated:
			ip, err = g.addressOf(text)
		case <-time.After(time.Second):
		}
	}
	if errors.Is(err, errUnlisted) {
		g.tell(standin.Event{Refused: text})
	}
	return ip, err
}

func (g *Gateway) nameOf(ip netip.Addr) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := g.at[ip]; n != nil {
		return n.text
	}
	return ""
}

// refuse tells of a connection that the kernel has refused. On the child's own loopback that is ordinary, unless the host has a server there.
func (g *Gateway) refuse(address netip.AddrPort) {
	t := hosts.Target{Host: address.Addr().String(), Port: address.Port()}
	switch ip := address.Addr(); {
	case ip.IsLoopback() && g.publisher.hostListens(t.Port):
		t.Host = hosts.Localhost
	case ip.IsLoopback():
		return
	case hosts.MadeUp().Contains(ip):
		t.Host = g.nameOf(ip)
	}
	if t.Host != "" && g.Match(t) == hosts.Unlisted {
		g.tell(standin.Event{Refused: t.Entry()})
	}
}

// Close returns when what the child has sent is on its way, or no longer moves.
func (g *Gateway) Close() {
	g.traffic.drain()
	g.refusals.flush()
}
