//go:build !linux

package plan

import (
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// The keys for paths are refused here, and so is a secret with hosts.
func survey(Checked, source.Values) (files, error)                              { return files{}, nil }
func checkView(Input, *child.Spec, files, program, *fault.Warnings) error       { return nil }
func checkHidden(string, Input, *child.Spec, paths.View, *fault.Warnings) error { return nil }

func chooseRecord(Input) (record.Place, error) { return record.Place{}, nil }

// checkSize leaves the limits to the system.
func checkSize(_, _ []string) error { return nil }
