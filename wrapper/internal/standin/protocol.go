package standin

// Program is the name of the proxy's executable.
const Program = "hermex-proxy"

// Bundle is the name of the file of certificates in [Order.Folder].
const Bundle = "ca.pem"

// Protocol numbers these messages, which are lines of JSON. The proxy refuses another number.
const Protocol = 1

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

// A Problem is a cause and its fix. It holds no value, and nothing of a server's answer.
type Problem struct{ Message, Hint string }

func (p *Problem) Error() string { return p.Message }

// Ready is the proxy's first message. Events follow it.
type Ready struct {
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
