package doctor

import "errors"

// These are never called: doctor is refused on Windows.
func listen(...string) (func(), error) { return nil, errors.ErrUnsupported }
func connects(string) bool             { return false }

func canChange(string) bool { return false }
