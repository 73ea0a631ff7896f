package proxy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strings"
)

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

// cause leaves out a path, which may be a variable's value.
func cause(err error) error {
	if path := new(fs.PathError); errors.As(err, &path) {
		return path.Err
	}
	return err
}
