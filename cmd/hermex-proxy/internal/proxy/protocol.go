package proxy

import "fmt"

// protocol numbers these messages, which are lines of JSON. The launcher's side is wrapper/internal/standin.
const protocol = 1

// bundleName is the file in the order's folder that holds the certificates for the child.
const bundleName = "ca.pem"

// An order is the one message from the launcher.
type order struct {
	Protocol int
	Secrets  []secret
	Settings map[string]string // the caller's variables for proxies and certificates
	Folder   string
	Log      bool // send an event for each request
	Warn     bool // or else one for each new cause of failure, up to a limit
}

// A secret is a value, what the child has in its place, and where it may go.
type secret struct {
	Name    string
	Value   []byte
	StandIn string
	Hosts   []string
}

// ready is the first message to the launcher. Events follow it.
type ready struct {
	Address  string
	Warnings []*problem
	Refusal  *problem
}

// An event is a request that has been answered.
type event struct {
	Host, Method string
	Status       int
	Secrets      []string
	Problem      *problem

	failed  bool // the proxy has not passed the request on, or not its answer
	routine bool // clients cause that in their ordinary work
}

// A problem is a cause and its fix. It holds no value, and nothing of a server's answer.
type problem struct{ Message, Hint string }

func newProblem(hint, format string, args ...any) *problem {
	return &problem{fmt.Sprintf(format, args...), hint}
}

func (p *problem) Error() string { return p.Message }

// text is how the child gets it.
func (p *problem) text() string { return "hermex: " + p.Message + "\nhermex: hint: " + p.Hint + "\n" }
