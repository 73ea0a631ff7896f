//go:build !linux

package wrapper

import (
	"errors"
	"math"
	"runtime"
)

// canExec is false where a secret needs a parent to feed it, and on Windows, which has no exec.
func canExec(hasSecret bool) bool { return !hasSecret && runtime.GOOS != "windows" }

func becomeStdin(*Secret) error { return errors.ErrUnsupported }

func argumentSpace() int { return math.MaxInt }
