//go:build !linux

package proxy

import (
	"encoding/json"
	"io"

	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

func (*proxy) openNetwork(*standin.Order, io.Writer, func(any)) (serve func(*json.Decoder), refusal *problem) {
	return nil, newProblem("use Linux", "network is not available on this system")
}
