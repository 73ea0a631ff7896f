// Package record appends what a launch does to a file of JSON lines. docs/reference/cli.md has the format, which `hermex log` reads.
package record

import "time"

// A Place is a file, or with Daily a folder that has one for each day and is pruned. The zero value is nowhere.
type Place struct {
	Path  string
	Daily bool
}

// A Line holds names, and never a value.
type Line struct {
	Launch string    `json:"launch"`
	Time   time.Time `json:"time"`
	Event  string    `json:"event"` // start, reached, refused or end

	Profile string   `json:"profile,omitempty"`
	Program string   `json:"program,omitempty"`
	Command string   `json:"command,omitempty"`
	Dir     string   `json:"dir,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	Network []string `json:"network,omitzero"`

	Host string `json:"host,omitempty"`

	Status   *int     `json:"status,omitempty"`
	Signal   string   `json:"signal,omitempty"`
	TimedOut bool     `json:"timed_out,omitempty"`
	Changed  []string `json:"changed,omitempty"`
	Moved    []string `json:"moved,omitempty"`
}
