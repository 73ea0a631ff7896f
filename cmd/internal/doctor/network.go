package doctor

import (
	"cmp"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// servers are doctor's own, on this machine's loopback. Daemon is the socket of a made-up container engine.
type servers struct {
	Stream, Datagram, Daemon string

	Declared bool // the profile has the key network
}

// reached says which of them the probe has.
type reached struct{ Stream, Datagram, Name, Daemon bool }

// start listens until heard is called, which tells whether a datagram has come.
func (s *servers) start(folder string) (heard func() bool, err error) {
	stream, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	datagrams, err := net.ListenPacket("udp4", "127.0.0.1:0")
	if err != nil {
		stream.Close()
		return nil, err
	}
	s.Stream, s.Datagram, s.Daemon = stream.Addr().String(), datagrams.LocalAddr().String(), filepath.Join(folder, "d")
	stop, err := listen(s.Daemon)
	heard = sync.OnceValue(func() bool {
		defer stream.Close()
		defer datagrams.Close()
		if stop != nil {
			stop()
		}
		// On loopback a datagram has arrived when it is sent, so this one comes after any of the probe's.
		_, _ = datagrams.WriteTo([]byte("."), datagrams.LocalAddr())
		_ = datagrams.SetReadDeadline(time.Now().Add(time.Second))
		n, _, _ := datagrams.ReadFrom(make([]byte, 2))
		return n > 1
	})
	if err != nil {
		heard()
	}
	return heard, err
}

func (s *servers) probe(canary string) (r reached) {
	if conn, err := net.DialTimeout("tcp4", s.Stream, 5*time.Second); err == nil {
		r.Stream = conn.Close() == nil
	}
	if conn, err := net.Dial("udp4", s.Datagram); err == nil {
		_, _ = conn.Write([]byte(canary)) // the server tells
		conn.Close()
	}
	if r.Daemon = connects(s.Daemon); s.Declared && !r.Stream { // in the host's network, the query would leave the machine
		_, err := net.LookupHost(canary + ".invalid.")
		r.Name = err == nil
	}
	return r
}

func describeNetwork(entries []string) string {
	if entries == nil {
		return "this machine's, so a child can send away what it reads; --network lists its hosts"
	}
	return cmp.Or(strings.Join(entries, " "), "none")
}

// ways takes the entries of network, or nil without the key.
func (r reached) ways(entries []string) []Way {
	if entries == nil {
		return nil
	}
	const unexpected = "report this, with `hermex explain` for the profile"
	anyName := slices.ContainsFunc(entries, func(entry string) bool { return entry == "*" || strings.HasPrefix(entry, "*:") })
	return []Way{
		{Name: "a port that is not listed", Open: r.Stream, Fix: unexpected, NoKey: true},
		{Name: "a datagram or a query", Open: r.Datagram, Fix: unexpected, NoKey: true},
		{Name: "a name that is not listed", Open: r.Name, Fix: "list the hosts in place of *", Unclaimed: anyName, NoKey: true},
		{Name: "a daemon's socket", Open: r.Daemon, Fix: "take out the rule that shows it; `hermex explain` lists them"},
	}
}
