//go:build !linux

package main

import "errors"

// closeMemory is never reached, since hermex refuses a secret with hosts on this system.
func closeMemory() error { return errors.ErrUnsupported }
