// Package bridge lets the public packages call each other without exporting anything, since what
// is exported has to stay for good. Each function is set by the init of the package that has it.
//
// A value of type any is one of a public package, which this one cannot import.
package bridge

import (
	"io"
)

// Set by package wrapper, for package wrappertest.
var (
	// Pretend returns a copy of a *wrapper.Wrapper whose launches all go to a fake.
	Pretend func(wrapper, fake any) any

	// Started lets the Start of a *wrapper.Launch return. What is typed on its terminal goes to typed.
	Started func(launch any, typed io.Writer)
)
