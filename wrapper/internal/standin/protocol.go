package standin

// Program is the name of the proxy's executable.
const Program = "hermex-proxy"

// Bundle is the name of the file of certificates in [Order.Folder].
const Bundle = "ca.pem"

// These number the messages, which are lines of JSON. The proxy refuses a number that it does not know.
const (
	Protocol        = 1
	NetworkProtocol = 2 // for an Order with a Network, which an older proxy would pass over
)

// An Order is the message to the proxy. With a Network further ones may follow, whose Hosts and Secrets replace those before.
type Order struct {
	Protocol int
	Secrets  []Secret
	Settings map[string]string // the caller's variables for proxies and certificates
	Folder   string            // the proxy makes it, and removes it at its end
	Log      bool              // send an event for each request
	Warn     bool              // or else one for each new cause of failure, up to a limit
	Network  *Network
	Number   int // of a further order
}

// A Network has the proxy make a namespace, and serve it. The descriptor of that comes before Ready, with a line break.
type Network struct {
	Hosts      []string
	Publish    []int
	PublishAll bool
	Asks       bool // ask for a new order before a name is refused
	Visits     int  // counts the launches; each hears once of every host that is reached
	Serves     bool // the child is a service, whose ports are meant to be reached
}

// A Secret is a value, what the child has in its place, and where it may go.
type Secret struct {
	Name    string
	Value   []byte
	StandIn string
	Seed    string   // of a stand-in that lasts
	Hosts   []string // for the first order's CA, they can also come without a value
}

// A Problem is a cause and its fix. It holds no value, and nothing of a server's answer.
type Problem struct {
	Message, Hint string
	Refused       string `json:"-"` // the host, if the network has refused one
}

func (p *Problem) Error() string { return p.Message }

// Ready is the proxy's first message. Events follow it.
type Ready struct {
	Address  string // with the launch's password; empty with a Network
	Warnings []Problem
	Refusal  *Problem
}

// An Event is a request that has been answered, or has one of the network's fields.
type Event struct {
	Host, Method string
	Status       int
	Secrets      []string // the names of those that went into it
	Problem      *Problem

	Reached string // a host and its port
	Refused string // the entry that would have allowed it, unless a Notice says otherwise
	Notice  *Problem
	Asks    bool
	Taken   int // the number of an order, after all that there was to tell before it
}
