// Package bridge lets the public packages call each other without exporting anything, since what
// is exported has to stay for good. Each function is set by the init of the package that has it.
//
// A value of type any is one of a public package, which this one cannot import.
package bridge

import (
	"io"
	"iter"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// Set by package manifest.
var (
	// Keys lists the names in the table of keys.
	Keys func() []string

	// Unmet returns a key of a *manifest.Profile that a way cannot honour, or "".
	Unmet func(profile any, w way.Set) string

	// Foreign returns a key of a *manifest.Profile that a system cannot honour, or "".
	Foreign func(profile any, goos string) string

	// UsesBuiltIn reports whether a built-in profile is part of a *manifest.Profile.
	UsesBuiltIn func(profile any, name string) bool

	// Paths returns the rules of hide, read_only and writable of a *manifest.Profile.
	Paths func(profile any) []paths.Rule

	// SecretFiles yields each file that a secret of a *manifest.Manifest comes from, as it is written, and whose it is.
	SecretFiles func(manifest any) iter.Seq2[string, string]

	// Extend returns a *manifest.Profile of a *manifest.Manifest with more keys applied.
	Extend func(manifest, profile any, keys map[string]any) (any, error)

	// Outlines yields each profile of a *manifest.Manifest, without the rules for variables that it only inherits.
	Outlines func(manifest any) iter.Seq[any]
)

// TokenPrefix returns the start of a value that only names a well-known issuer, or "". Package policy sets it.
var TokenPrefix func(value string) string

// Set by package wrapper, for package wrappertest.
var (
	// Pretend returns a copy of a *wrapper.Wrapper whose launches all go to a fake.
	Pretend func(wrapper, fake any) any

	// Started lets the Start of a *wrapper.Launch return. What is typed on its terminal goes to typed.
	Started func(launch any, typed io.Writer)
)
