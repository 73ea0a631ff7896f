package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/gateway"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A carrier takes the connections of a child's network to the real hosts.
type carrier struct {
	*proxy
	gateway *gateway.Gateway
	send    func(any)

	mu      sync.Mutex
	visits  int
	reached map[target]bool // since the last of those began
}

// openNetwork hands the launcher the namespace. serve takes its further orders until they end.
func (p *proxy) openNetwork(o *standin.Order, launcher io.Writer, send func(any)) (serve func(*json.Decoder), refusal *problem) {
	c := &carrier{proxy: p, send: send, reached: map[target]bool{}}
	p.upstream.direct, p.upstream.vet, p.connected = c.dial, c.vetForProxy, c.reach
	var err error
	opened := make(chan struct{}) // carry needs c.gateway
	defer close(opened)
	carry := func(child *gateway.Conn, t target) { <-opened; c.carry(child, t) }
	if c.gateway, err = gateway.Open(o.Network, carry, func(e standin.Event) { send(e) }); errors.As(err, &refusal) {
		return nil, refusal
	}
	if err := pass(launcher, c.gateway.Namespace()); err != nil {
		return nil, newProblem("a unit needs sendmsg in its SystemCallFilter=", "cannot hand over the child's network: %v", err)
	}
	return c.serve, nil
}

func pass(launcher io.Writer, fd int) error {
	socket, ok := launcher.(syscall.Conn)
	if !ok {
		return unix.ENOTSOCK
	}
	return osfile.Use(socket, func(to uintptr) error { return unix.Sendmsg(int(to), []byte("\n"), unix.UnixRights(fd), nil, 0) })
}

func (c *carrier) serve(orders *json.Decoder) {
	for {
		var o standin.Order
		if orders.Decode(&o) != nil || o.Network == nil {
			c.gateway.Close()
			return
		}
		c.keep(o.Secrets)
		c.mu.Lock()
		if c.visits != o.Network.Visits {
			c.visits, c.reached = o.Network.Visits, map[target]bool{}
		}
		c.mu.Unlock()
		c.notice(c.gateway.Update(o.Network.Hosts))
		c.send(standin.Event{Taken: o.Number})
	}
}

func (c *carrier) notice(err error) {
	if why := new(problem); errors.As(err, &why) {
		c.send(standin.Event{Notice: newProblem(why.Hint, "%s", fault.Printable(why.Message)), Refused: why.Refused})
	}
}

func (c *carrier) reach(t target) {
	const mostRemembered = 10000
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.reached) == mostRemembered {
		clear(c.reached)
	}
	if !c.reached[t] {
		c.reached[t] = true
		c.send(standin.Event{Reached: t.Entry()})
	}
}

func (c *carrier) carry(child *gateway.Conn, t target) {
	if s := c.siteOf(t); s != nil {
		child.HandOver(func(conn net.Conn) { c.intercept(conn, s) })
		return
	}
	via, isHTTP := route(child, t)
	if isHTTP { // many a proxy opens no tunnel to port 80
		err := c.vetForProxy(context.Background(), t.String())
		if c.notice(err); err == nil {
			c.reach(t)
			child.HandOver(func(conn net.Conn) { c.inner.conns <- plainConn{conn, t} })
		}
		return
	}
	server, err := c.upstream.dialVia(context.Background(), via, t.String())
	if err != nil {
		c.notice(err)
		return
	}
	c.reach(t)
	child.Join(server, t.String(), func() ([]byte, error) { return c.vetHello(child, t) })
}

// route chooses the caller's proxy as a client would have: that for HTTPS for TLS, that for HTTP for a request, and none for another protocol.
func route(child *gateway.Conn, t target) (via *url.URL, isHTTP bool) {
	secure, plain := proxyFor("https", t.String()), proxyFor("http", t.String())
	if secure == nil && plain == nil || t.Port == hosts.HTTPS {
		return secure, false
	}
	patience := 200 * time.Millisecond // in some protocols the server speaks first
	if t.Port == hosts.HTTP {
		patience = 0
	}
	start := child.Peek(patience)
	method, _, hasPath := strings.Cut(string(start), " /")
	switch {
	case len(start) > 0 && mayBeTLS(start[0]):
		return secure, false
	case t.Port == hosts.HTTP, hasPath && slices.Contains(strings.Fields("GET HEAD POST PUT DELETE PATCH OPTIONS PROPFIND"), method):
		return plain, plain != nil
	}
	return nil, false
}

// vetHello keeps a client from asking a shared front for another host. An address has no name to compare with.
func (c *carrier) vetHello(child *gateway.Conn, t target) ([]byte, error) {
	if !t.IsNamed() {
		return nil, nil
	}
	if start := child.Peek(0); len(start) == 0 || !mayBeTLS(start[0]) {
		return nil, nil
	}
	start, asked, err := readHello(child, t.Port)
	name, valid := hosts.Name(asked)
	switch other := (target{Host: name, Port: t.Port}); {
	case err != nil || asked != "" && !valid:
		c.notice(newProblem("list that host by its address, if the protocol is another one", "a connection to %s was reset: %v", t, errNoHello))
	case asked != "" && c.gateway.Match(other) == hosts.Unlisted:
		c.send(standin.Event{Refused: other.Entry()})
	default:
		return start, nil
	}
	return nil, errNoHello
}

// dial judges each address right before it is connected to, so no second lookup can give another.
func (c *carrier) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	t, _ := hosts.ParseTarget(address) // it is one's spelling
	dialer := net.Dialer{Timeout: patience, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: time.Minute, Interval: time.Minute}}
	switch match := c.gateway.Match(t); {
	case match == hosts.Unlisted:
		return nil, newProblem("add it again, if that is meant", "%s is no longer in network", t)
	case t.Host == hosts.Localhost:
		for _, ip := range []string{"127.0.0.1", "::1"} {
			if conn, failure := dialer.DialContext(ctx, "tcp", target{Host: ip, Port: t.Port}.String()); failure == nil {
				return conn, nil
			} else if err == nil {
				err = failure
			}
		}
		return nil, err
	case t.IsNamed():
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error {
			to, _ := netip.ParseAddrPort(resolved) // what is no address is judged special
			return judge(t, match, to.Addr())
		}
		if match == hosts.Wild {
			address = target{Host: t.Host + ".", Port: t.Port}.String() // without the resolver's search list
		}
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// vetForProxy judges a wildcard's name as this machine resolves it. Behind a proxy it often resolves none, and the proxy then decides.
func (c *carrier) vetForProxy(ctx context.Context, address string) error {
	t, _ := hosts.ParseTarget(address) // it is one's spelling
	if c.gateway.Match(t) != hosts.Wild {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", t.Host+".")
	for _, ip := range addresses {
		if err := judge(t, hosts.Wild, ip.Unmap()); err != nil {
			return err
		}
	}
	return nil
}

func judge(t target, match hosts.Match, ip netip.Addr) error {
	var own []netip.Addr
	if match == hosts.Wild {
		list, err := net.InterfaceAddrs()
		if err != nil {
			return fmt.Errorf("cannot list this machine's addresses: %s", reason(err))
		}
		for _, address := range list {
			prefix, _ := netip.ParsePrefix(address.String()) // Linux gives no other form
			own = append(own, prefix.Addr())
		}
	}
	reach, hint := hosts.ReachOf(ip, own), "if that is meant, list the address itself, and have the child use that"
	switch {
	case reach == hosts.Public, match == hosts.Exact && (reach == hosts.Private || reach == hosts.Loopback && gateway.IsLoopbackByFile(t.Host)):
		return nil
	case reach == hosts.Private:
		hint = `a wildcard leads only to public ones, and not to those of this machine; if that is meant, add network = ["` + t.Entry() + `"]`
	case reach == hosts.Loopback:
		hint = `if that is meant, add network = ["localhost:` + strconv.Itoa(int(t.Port)) + `"], and have the child use that name`
	}
	return &problem{Message: fmt.Sprintf("the network refused %s, whose address is %s", t.Entry(), reach), Hint: hint, Refused: t.Entry()}
}
