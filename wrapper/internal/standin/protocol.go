package standin

// Program is the name of the proxy's executable.
const Program = "hermex-proxy"

// Bundle is the name of the file of certificates in [Order.Folder].
const Bundle = "ca.pem"

// protocol numbers these messages, which are lines of JSON. The proxy has its own side of them,
// in cmd/hermex-proxy/internal/proxy, and refuses another number.
const protocol = 1

// An Order is the one message to the proxy.
type Order struct {
	Protocol int
	Secrets  []Secret
	Settings map[string]string // the caller's variables for proxies and certificates
	Folder   string            // the proxy makes it, and removes it at its end
	Log      bool              // send an event for each request
	Warn     bool              // or else one for each new cause of failure, up to a limit
}

// A Secret is a value, what the child has in its place, and where it may go.
type Secret struct {
	Name    string
	Value   []byte
	StandIn string
	Hosts   []string
}

// A Problem is a cause and its fix.
type Problem struct{ Message, Hint string }

// ready is the proxy's first message. Events follow it.
type ready struct {
	Address  string
	Warnings []Problem
	Refusal  *Problem
}

// An Event is a request that has been answered.
type Event struct {
	Host, Method string
	Status       int
	Secrets      []string // the names of those that went into it
	Problem      *Problem
}
