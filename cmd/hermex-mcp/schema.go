package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type object = map[string]any

// definition tells the model what this operator allows. A script form that is off does not appear.
func (t *tool) definition() *mcp.Tool {
	text := func(description string) object { return object{"type": "string", "description": description} }
	properties := object{
		"argv": object{
			"type": "array", "items": object{"type": "string"},
			"description": "The program and its arguments. No shell is involved: quotes, $, *, | and > mean nothing.",
		},
		"env":             object{"type": "object", "additionalProperties": true, "description": "Variables to add, as names and string values."},
		"cwd":             text("The working directory: " + t.dir + " (the default), or a folder inside it. It may be relative to that."),
		"stdin":           text("Standard input. The default is empty."),
		"timeout_seconds": object{"type": "number", "description": fmt.Sprintf("The time limit. The default and the maximum is %g.", t.maxTimeout.Seconds())},
	}
	schema := object{"type": "object", "properties": properties, "additionalProperties": false}
	if t.execline {
		properties["execline"] = text("An execline script, in place of argv. For example: pipeline { ls } wc -l")
	}
	if t.sh {
		properties["sh"] = text("A POSIX shell script, in place of argv.")
	}
	if !t.execline && !t.sh {
		schema["required"] = []string{"argv"}
	}
	return &mcp.Tool{Name: "exec", Description: t.description(), InputSchema: schema}
}

func (t *tool) description() string {
	sentences := []string{
		"Run a command and return its exit code, standard output and standard error.",
		"It gets a small, declared environment, not the host's, and no terminal.",
		t.leftovers(),
	}
	if commands := t.profile.Commands; len(commands) > 0 {
		sentences = append(sentences, "Only these programs may start: "+strings.Join(commands, ", ")+".")
	}
	var settable []string
	for _, rule := range t.profile.Settable {
		settable = append(settable, rule.Pattern)
	}
	switch {
	case len(settable) == 0:
		return strings.Join(append(sentences, "You may not set any variable with env."), " ")
	case slices.Contains(settable, "*"):
		sentences = append(sentences, "You may set variables with env.")
	default:
		sentences = append(sentences, "You may set these variables with env, and no others: "+strings.Join(settable, ", ")+".")
	}
	sentences = append(sentences, "You may not set PATH or what the operator has set.")
	if strings.Contains(strings.Join(settable, ""), "*") {
		sentences = append(sentences, "Unless the operator has named them, you also may not set HOME, SHELL, USER, temp folders, proxies, CA files, "+
			"or variables that load code (LD_*, BASH_ENV, NODE_OPTIONS, PYTHONPATH, GIT_CONFIG_* and the like).")
	}
	return strings.Join(append(sentences, "Such a call is refused, names the variable and starts nothing."), " ")
}

func (t *tool) leftovers() string {
	switch t.profile.Leftovers {
	case "wait":
		return "The call lasts until all that it started has finished."
	case "keep":
		return "Anything that it leaves running goes on, but can no longer write to its output."
	}
	return "Anything that it leaves running gets a short time to finish, and is then ended."
}
