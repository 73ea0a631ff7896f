package proxy

import (
	"strings"
	"sync"
	"unicode"

	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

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
		if e.Problem = newProblem(e.Problem.Hint, "%s", printable(e.Problem.Message)); len(seen) > mostWarnings {
			e.Problem = newProblem("-v logs each request", "more requests have failed, and no more are reported")
		}
		send(e)
	}
}

// printable is for a terminal: a message can hold a name that the child or a certificate has chosen.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}
