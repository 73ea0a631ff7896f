// Package errortype compiles only while wrapper.Error has the fields and methods that were
// released. apidiff cannot compare them, because the released Error is an alias of an internal type.
package errortype

import "github.com/hermex-dev/hermex/wrapper"

var (
	e wrapper.Error

	_ *string                  = &e.Message
	_ *string                  = &e.Hint
	_ *int                     = &e.Status
	_ func() string            = e.Error
	_ func(error) bool         = e.Is
	_ func(int) *wrapper.Error = e.WithStatus

	_ = wrapper.Error{Message: "", Hint: "", Status: 0} == e
)
