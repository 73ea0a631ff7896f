package main

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type object = map[string]any

// A handler answers one call of a tool. Its error is a tool error, which the model gets to read.
type handler[In, Out any] func(ctx context.Context, in *In, p *progress) (*Out, error)

// addTool takes the place of the SDK's AddTool, whose errors quote the arguments, which rounds large
// numbers, and whose text has escapes for HTML.
func addTool[In, Out any](serving context.Context, server *mcp.Server, tool *mcp.Tool, takes parameters, handle handler[In, Out]) {
	output, err := jsonschema.For[Out](nil)
	if err != nil {
		panic(err) // the types are this package's own
	}
	tool.InputSchema, tool.OutputSchema = takes.schema(), output
	server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)     // the SDK ends it once the answer is queued
		defer context.AfterFunc(serving, cancel)() // the SDK waits for calls when it shuts down, and does not cancel them
		p := reportProgress(ctx, req)
		defer p.end()

		var in In
		var out *Out
		err := takes.decode(req.Params.Arguments, &in)
		if err == nil {
			out, err = handle(ctx, &in, p)
		}
		if err != nil {
			result := new(mcp.CallToolResult)
			result.SetError(err)
			return result, nil
		}
		return resultOf(out)
	})
}

func resultOf(out any) (*mcp.CallToolResult, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(out); err != nil {
		return nil, err
	}
	text := strings.TrimSuffix(encoded.String(), "\n")
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: json.RawMessage(text)}, nil
}
