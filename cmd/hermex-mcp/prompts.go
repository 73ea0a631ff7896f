package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// prompts are the variables that keep a program from waiting for a person who is not there. They
// belong to the untrusted layer, so the profile has to let a call set them, and a call can override them.
type prompts struct {
	editors, terminal map[string]string
	hasTerm           bool
}

func choosePrompts(profile *manifest.Profile, plan *wrapper.Explanation) prompts {
	granted := variables(plan, policy.Kept, policy.Set)
	settable := func(wanted map[string]string) map[string]string {
		maps.DeleteFunc(wanted, func(name, value string) bool {
			if name != "TERM" && slices.Contains(granted, name) { // an inherited TERM describes some other terminal
				return true
			}
			outcome := policy.Decide(&profile.Profile, policy.Input{Untrusted: map[string]string{name: value}})
			return outcome.Err() != nil
		})
		return wanted
	}
	return prompts{
		// git then takes the message that it has prepared. Other programs learn that there is no editor.
		editors:  settable(map[string]string{"GIT_EDITOR": "true", "EDITOR": "false"}),
		terminal: settable(map[string]string{"TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat"}),
		hasTerm:  slices.Contains(granted, "TERM"),
	}
}

// forRequest adds nothing to a plain program that has no sign of a terminal, so that it sees just what the profile declares.
func (p prompts) forRequest(req wrapper.Request) map[string]string {
	variables := map[string]string{}
	namesGit := slices.ContainsFunc(req.Argv, func(word string) bool { return strings.Contains(word, "git") })
	if p.hasTerm || req.TTY || len(req.Argv) == 0 || namesGit {
		maps.Copy(variables, p.editors)
	}
	if req.TTY {
		maps.Copy(variables, p.terminal)
	}
	return variables
}
