package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

type problem = standin.Problem

func newProblem(hint, format string, args ...any) *problem {
	return &problem{Message: fmt.Sprintf(format, args...), Hint: hint}
}

// forChild is how the child gets a problem.
func forChild(p *problem) string { return "hermex: " + p.Message + "\nhermex: hint: " + p.Hint + "\n" }

// explain passes on no text of net/http, which quotes what it cannot read of an answer.
func explain(host string, err error) *problem {
	var known *problem
	var op *net.OpError
	switch {
	case errors.As(err, &known):
		return known
	case errors.Is(err, context.Canceled):
		return newProblem("give its client a longer time-out", "the child left before %s answered", host)
	case errors.As(err, &op) && (op.Op == "proxyconnect" || strings.HasPrefix(op.Op, "socks")):
		return newProblem("check HTTP_PROXY and NO_PROXY as hermex gets them", "cannot reach %s through the caller's proxy: %s", host, reason(op))
	case op != nil && op.Op == "dial":
		return unreachable(host, op)
	case op != nil:
		return newProblem("try again", "the connection to %s broke: %s", host, reason(op))
	}
	return newProblem("try again, and check that it speaks HTTP on that port", "%s gave no answer that could be read", host)
}

func unreachable(address string, err error) *problem {
	return newProblem("check the name and the network; behind a proxy, hermex itself needs HTTPS_PROXY", "cannot reach %s: %v", address, reason(err))
}

// reason leaves out the addresses that an error of package net has, since one may come from a variable.
func reason(err error) string {
	var dns *net.DNSError
	for op := new(net.OpError); errors.As(err, &op); {
		err = op.Err
	}
	if errors.As(err, &dns) {
		return dns.Err
	}
	return err.Error()
}
