package hold

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// Shared is a network that several launches use. Its proxy starts with the first, and again if it has ended.
type Shared struct {
	Folder string // for the proxy's certificates

	mu      sync.Mutex
	current *network
	closed  bool
}

func (s *Shared) join(v *visit, needs Needs) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return fault.New("end it after the last launch", "the session has ended")
	}
	if n := s.current; n != nil {
		select {
		case <-n.proxy.Gone():
			_ = n.stop() // a folder that stays shows at the start
		default:
			v.network, v.arrived = n, n.update(func() { n.visits = append(n.visits, v); n.order.Network.Visits++ })
			return nil
		}
	}
	s.current, err = startNetwork(v, needs)
	return err
}

// Close ends the proxy.
func (s *Shared) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.current == nil {
		return nil
	}
	return s.current.stop()
}

// A network is a proxy that serves a namespace, and the launches that are in there.
type network struct {
	proxy  *standin.Proxy
	reread func() ([]string, error)
	stop   func() error

	sending  sync.Mutex // it comes before mu
	order    standin.Order
	unusable *fault.Error // until the manifests can be read again
	doubted  atomic.Value // the string that Enter has got, once it is not ""

	mu      sync.Mutex
	visits  []*visit
	waiting map[int]chan struct{} // by the number of an order
}

// glance is the time between two looks at the manifests. A name that is not listed has them looked at first.
const glance = 500 * time.Millisecond

func startNetwork(first *visit, needs Needs) (*network, error) {
	n := &network{reread: needs.Network.Reread, order: needs.Order, visits: []*visit{first}, waiting: map[int]chan struct{}{}}
	n.order.Network.Asks, first.network = n.reread != nil, n
	n.sending.Lock() // until there is a proxy to send to
	defer n.sending.Unlock()
	proxy, err := standin.Start(needs.Proxy, n.order, n.hear, func() {
		n.tell(standin.Event{Notice: &standin.Problem{
			Message: standin.Program + " has ended, so the child reaches no host from now on", Hint: "see what has ended it, and start again",
		}})
	})
	if err != nil {
		return nil, err
	}
	if n.proxy, n.stop = proxy, sync.OnceValue(proxy.Stop); n.reread != nil {
		go n.follow()
	}
	return n, nil
}

func (n *network) follow() {
	for ticks := time.Tick(glance); ; {
		select {
		case <-n.proxy.Gone():
			return
		case <-ticks:
			n.update(nil)
		}
	}
}

// update makes a change to the visits, and sends the proxy all that holds now. The result is closed when the
// proxy has taken that in, and has told of all that came before. Without a change, only new entries are sent.
func (n *network) update(change func()) <-chan struct{} {
	n.sending.Lock()
	defer n.sending.Unlock()
	var entries []string
	if n.reread != nil {
		var err error
		if entries, err = n.reread(); err != nil {
			n.unusable = fault.From(err).At("the network stays as it is, since its changed manifest cannot be used")
			n.tellLive(n.unusable)
		} else if entries != nil {
			n.unusable = nil
		}
	}
	if file, doubted := n.doubted.Load().(string); doubted && entries != nil && !slices.Equal(entries, n.order.Network.Hosts) {
		entries = nil
		n.tell(standin.Event{Notice: &standin.Problem{
			Message: "the network stays as it is, since a nested child could have made the change to " + file,
			Hint:    "look at that file, and start again; a manifest that lies where the child cannot write counts at once",
		}})
	}
	if entries != nil {
		n.order.Network.Hosts = entries
	} else if change == nil {
		return nil
	}
	taken := make(chan struct{})
	n.mu.Lock()
	if change != nil {
		change()
	}
	n.order.Number, n.order.Secrets = n.order.Number+1, nil
	for _, v := range slices.Backward(n.visits) { // of two values for one stand-in, the newer counts
		n.order.Secrets = append(n.order.Secrets, v.secrets...)
	}
	n.waiting[n.order.Number] = taken
	n.mu.Unlock()
	n.proxy.Send(n.order)
	return taken
}

// now returns the entries, and why a changed manifest cannot be used. A step in another's network has no n.
func (n *network) now() (entries []string, unusable *fault.Error) {
	if n == nil {
		return nil, nil
	}
	n.sending.Lock()
	defer n.sending.Unlock()
	return n.order.Network.Hosts, n.unusable
}

// await fails only if ctx ends. A proxy that has gone has been warned of.
func (n *network) await(ctx context.Context, taken <-chan struct{}) error {
	select {
	case <-taken:
	case <-n.proxy.Gone():
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (n *network) hear(e standin.Event) {
	switch {
	case e.Asks:
		go n.update(func() {}) // the proxy has one question at a time, and the events must be read meanwhile
	case e.Taken != 0:
		n.mu.Lock()
		defer n.mu.Unlock()
		if taken := n.waiting[e.Taken]; taken != nil {
			close(taken)
			delete(n.waiting, e.Taken)
		}
	default:
		n.tell(e)
	}
}

func (n *network) tellLive(warning *fault.Error) {
	n.mu.Lock()
	visits := slices.Clone(n.visits)
	n.mu.Unlock()
	for _, v := range visits {
		if v.needs.Live {
			v.listener.Notice(warning)
		}
	}
}

// tell goes to every launch in the network, since nothing says whose connection it was. A request is logged once.
func (n *network) tell(e standin.Event) {
	n.mu.Lock()
	visits := slices.Clone(n.visits)
	n.mu.Unlock()
	for _, v := range slices.Backward(visits) {
		if e.Method != "" {
			v.listener.Request(e)
			return
		}
		v.note(e)
	}
}
