package stdio

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// codeBusy is from the range that JSON-RPC leaves to servers.
const codeBusy = -32000

// receive takes one line, or the outline of one that was too long.
func (c *Conn) receive(line []byte, tooLong bool) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	var members []json.RawMessage
	switch {
	case tooLong:
		c.out.offer(c.refusal(line, jsonrpc.CodeInvalidRequest,
			fmt.Sprintf("the message is longer than %d MiB (hint: send the data in several smaller calls)", maxLine>>20)))
	case len(line) == 0:
	case !json.Valid(line):
		c.out.offer(c.refusal(line, jsonrpc.CodeParseError, "the line is not JSON (hint: send one JSON-RPC message on each line)"))
	case line[0] != '[':
		c.take(line, nil)
	case json.Unmarshal(line, &members) != nil || len(members) == 0 || len(members) > maxCalls:
		c.out.offer(c.refusal(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("a batch has from 1 to %d messages", maxCalls)))
	default:
		b := &batch{missing: len(members)}
		for _, member := range members {
			c.take(member, b)
		}
	}
}

// take hands a message to the SDK, or answers it here.
func (c *Conn) take(text []byte, b *batch) {
	message, err := jsonrpc.DecodeMessage(text)
	request, _ := message.(*jsonrpc.Request)
	var answer []byte
	c.mu.Lock()
	switch {
	case err != nil && isResponse(text): // to answer an answer could go on for ever
	case err != nil || request == nil && !isResponse(text):
		answer = c.refusal(text, jsonrpc.CodeInvalidRequest, `the message is not JSON-RPC 2.0 (hint: it needs "jsonrpc": "2.0" and a method)`)
	case request != nil && request.IsCall():
		answer = c.admit(request, text, b)
	case request != nil && request.Method == "notifications/cancelled":
		c.cancel(request.Params)
	}
	switch admitted := answer == nil && request != nil && request.IsCall(); {
	case b != nil && !admitted:
		c.addToBatch(b, answer)
	case answer != nil:
		c.out.offer(answer)
	}
	c.mu.Unlock()
	if err == nil && answer == nil {
		select {
		case c.incoming <- message:
		case <-c.session.Done():
		}
	}
}

// admit records a call, or returns its refusal.
func (c *Conn) admit(request *jsonrpc.Request, text []byte, b *batch) []byte {
	if c.calls[request.ID] != nil {
		// With that id, the client would take the refusal for the first call's answer.
		return c.refusal(nil, jsonrpc.CodeInvalidRequest, "the id belongs to a request that is still in flight")
	}
	if !c.out.owe(cost{calls: 1, bytes: len(text)}) {
		return c.refusal(text, codeBusy, "too many requests are in flight, so this one did nothing (hint: read some answers, and send it again)")
	}
	c.calls[request.ID] = &call{method: request.Method, size: len(text), batch: b}
	return nil
}

func (c *Conn) cancel(params []byte) {
	var named map[string]any
	if json.Unmarshal(params, &named) != nil {
		return
	}
	if id, err := jsonrpc.MakeID(named["requestId"]); err == nil && c.calls[id] != nil {
		c.calls[id].cancelled = true
	}
}

func isResponse(text []byte) bool {
	var fields map[string]json.RawMessage
	return json.Unmarshal(text, &fields) == nil && fields["method"] == nil && (fields["result"] != nil || fields["error"] != nil)
}

// optionalIDSince is the first version of MCP whose errors may lack an id. The earlier ones have
// no form for an id that cannot be read, which leaves JSON-RPC's null. The later ones need no handshake.
const optionalIDSince = "2025-11-25"

// validID matches the JSON of a string or an integer.
var validID = regexp.MustCompile(`^("|-?\d+$)`)

// refusal is an error response. It has the message's id if that can be made out, so that the caller need not wait for its own time-out.
func (c *Conn) refusal(text []byte, code int64, message string) []byte {
	var o outline
	o.add(text)
	var fields map[string]json.RawMessage
	response := map[string]any{"jsonrpc": "2.0", "error": jsonrpc.Error{Code: code, Message: message}}
	if json.Unmarshal(o.text, &fields) == nil && validID.Match(fields["id"]) {
		response["id"] = fields["id"]
	} else if c.nullID.Load() {
		response["id"] = nil
	}
	line, _ := json.Marshal(response) // these types always encode
	return line
}
