package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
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
	hint := "check the name and the network; behind a proxy, hermex itself needs HTTPS_PROXY"
	if strings.HasPrefix(address, hosts.Localhost+":") {
		hint = "start its server on this machine, outside hermex"
	}
	return newProblem(hint, "cannot reach %s: %v", address, reason(err))
}

// reason leaves out the addresses that an error of package net has, since one may come from a variable.
func reason(err error) string {
	var dns *net.DNSError
	for op := new(net.OpError); errors.As(err, &op); {
		err = op.Err
	}
	if errors.As(err, &dns) {
		return strings.TrimSpace(dns.Err[strings.LastIndexByte(dns.Err, ':')+1:]) // before that stands each query's own port
	}
	return err.Error()
}

// An event is what the launcher may be told of a request, and what decides whether it is warned.
type event struct {
	standin.Event
	failed  bool // the proxy has not passed the request on, or not its answer
	routine bool // clients cause that in their ordinary work
}

func newEvent(host, method string) event {
	return event{Event: standin.Event{Host: host, Method: method}}
}

// mostWarnings keeps a child that tries many hosts from filling the terminal.
const mostWarnings = 10

// newFailures returns a log that passes on only the first failure of each cause.
func newFailures(send func(event)) func(event) {
	var mu sync.Mutex
	seen := map[string]bool{}
	return func(e event) {
		if !e.failed || e.routine {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if seen[e.Problem.Message] || len(seen) > mostWarnings {
			return
		}
		seen[e.Problem.Message] = true
		if e.Problem = newProblem(e.Problem.Hint, "%s", fault.Printable(e.Problem.Message)); len(seen) > mostWarnings {
			e.Problem = newProblem("-v logs each request", "more requests have failed, and no more are reported")
		}
		send(e)
	}
}
