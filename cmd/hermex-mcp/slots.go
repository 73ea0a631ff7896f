package main

import (
	"context"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/stdio"
)

// slots make calls take turns.
type slots struct {
	taken              chan struct{}
	budget, maxTimeout time.Duration
	client             *stdio.Conn
}

func newSlots(c *config, client *stdio.Conn) slots {
	return slots{taken: make(chan struct{}, c.maxConcurrent), budget: c.budget, maxTimeout: c.maxTimeout, client: client}
}

// take waits for the call's turn, and returns how long it may then run.
func (s slots) take(ctx context.Context) (time.Duration, error) {
	arrived := time.Now()
	var tooLate <-chan time.Time
	if s.budget > 0 {
		tooLate = time.After(s.budget - time.Second)
	}
	select {
	case s.taken <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-tooLate:
		return 0, cli.Errorf("call again when they have finished", "nothing started, because %d other calls kept running", cap(s.taken))
	}
	left := s.maxTimeout
	if s.budget > 0 {
		left = min(left, s.budget-time.Since(arrived).Truncate(time.Second))
	}
	if err := s.client.Ready(ctx); err != nil {
		s.release()
		return 0, err
	}
	return max(left, time.Millisecond), nil
}

func (s slots) release() { <-s.taken }
