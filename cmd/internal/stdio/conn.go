// Package stdio carries MCP on a pair of streams, one message a line.
//
// The SDK's own transport ends the session at the first line that it cannot read, answers calls
// that were cancelled, and blocks for as long as the client does not read. This one does none of that.
package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits of a session.
const (
	maxLine      = 16 << 20 // bytes in one message
	maxCalls     = 1024     // requests whose answers have not been written yet
	maxCallBytes = 64 << 20 // the size of those requests together

	// lastAnswers is how long the calls in flight still get when the input has ended.
	lastAnswers = time.Second
)

// A Conn is both the SDK's Transport and its Connection.
type Conn struct {
	incoming chan jsonrpc.Message
	out      *outbox

	mu    sync.Mutex
	calls map[jsonrpc.ID]*call // those that the server has not answered

	nullID atomic.Bool // the agreed version has no error without an id

	session context.Context
	end     context.CancelFunc
}

// A call is a request that is owed an answer.
type call struct {
	method    string
	size      int
	cancelled bool
	batch     *batch // nil for a request on a line of its own
}

// A batch is the requests of one line, whose answers also share a line.
type batch struct {
	missing int
	answers []json.RawMessage
	cost    cost
}

// New starts to read from in.
func New(in io.Reader, out io.Writer) *Conn {
	c := &Conn{incoming: make(chan jsonrpc.Message), calls: map[jsonrpc.ID]*call{}}
	c.session, c.end = context.WithCancel(context.Background())
	c.out = newOutbox(out, c.end)
	go func() {
		readLines(in, maxLine, c.receive)
		c.out.waitFor(lastAnswers, func() bool { return c.out.owed.calls == 0 })
		c.end()
	}()
	return c
}

// Connect implements mcp.Transport.
func (c *Conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

// SessionID implements mcp.Connection.
func (*Conn) SessionID() string { return "" }

// Close ends the reading. What has been written still goes out: see [Conn.Flush].
func (c *Conn) Close() error {
	c.end()
	return nil
}

// Session ends when the client has gone.
func (c *Conn) Session() context.Context { return c.session }

// Read implements mcp.Connection.
func (c *Conn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.session.Done():
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Write queues a message, and never waits for the client.
func (c *Conn) Write(_ context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if isResponse {
		withholdParams(response)
	}
	line, err := jsonrpc.EncodeMessage(message)
	switch {
	case err != nil:
	case isResponse:
		c.answer(response, line)
	default:
		c.out.offer(line)
	}
	return err
}

// Ready waits while the client is behind with its reading. A handler calls it before it makes a large answer.
func (c *Conn) Ready(ctx context.Context) error {
	return c.out.wait(ctx, func() bool { return c.out.bytes < behind })
}

// Flush waits until all is written, or for the given time.
func (c *Conn) Flush(limit time.Duration) {
	c.out.waitFor(limit, func() bool { return c.out.bytes == 0 })
}

func (c *Conn) answer(response *jsonrpc.Response, line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[response.ID]
	if call == nil {
		return
	}
	delete(c.calls, response.ID)
	var agreed struct{ ProtocolVersion string }
	if call.method == "initialize" && json.Unmarshal(response.Result, &agreed) == nil {
		c.nullID.Store(agreed.ProtocolVersion < optionalIDSince)
	}
	if call.cancelled {
		line = nil // the specification wants no answer
	}
	paid := cost{calls: 1, bytes: call.size}
	if call.batch == nil {
		c.out.put(line, paid)
		return
	}
	call.batch.cost.add(paid, 1)
	c.addToBatch(call.batch, line)
}

// addToBatch takes a member's answer, which may be nil, and sends the batch after the last one.
func (c *Conn) addToBatch(b *batch, line []byte) {
	if line != nil {
		b.answers = append(b.answers, line)
	}
	if b.missing--; b.missing > 0 {
		return
	}
	var all []byte
	if len(b.answers) > 0 {
		all, _ = json.Marshal(b.answers) // each is valid JSON
	}
	if b.cost.calls == 0 && all != nil {
		c.out.offer(all)
	} else {
		c.out.put(all, b.cost)
	}
}

// withholdParams replaces the SDK's complaint about a request's params, since that quotes them.
func withholdParams(response *jsonrpc.Response) {
	if response.Error == nil || !strings.Contains(response.Error.Error(), "unmarshal") {
		return
	}
	replacement := &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the params do not have the form that this method takes"}
	if original := new(jsonrpc.Error); errors.As(response.Error, &original) && original.Code != 0 {
		replacement.Code = original.Code
	}
	response.Error = replacement
}
