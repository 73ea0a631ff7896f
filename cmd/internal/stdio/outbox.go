package stdio

import (
	"context"
	"io"
	"sync"
	"time"
)

const (
	// behind is how many unwritten bytes make handlers wait.
	behind = 1 << 20
	// maxOffered bounds the unwritten lines that no admitted call accounts for.
	maxOffered = 16 * maxCalls
)

// A cost is what some calls take of the session's limits.
type cost struct{ calls, bytes int }

func (c *cost) add(other cost, sign int) {
	c.calls += sign * other.calls
	c.bytes += sign * other.bytes
}

// An outbox writes lines in order from a goroutine of its own, so that a client that does not read blocks nothing else.
type outbox struct {
	to     io.Writer
	broken func()

	mu      sync.Mutex
	changed sync.Cond
	queue   []letter // the first is being written
	bytes   int      // in the queue
	owed    cost     // of the calls whose answers are not written yet
}

type letter struct {
	line []byte
	pays cost
}

func newOutbox(to io.Writer, broken func()) *outbox {
	o := &outbox{to: to, broken: broken}
	o.changed.L = &o.mu
	return o
}

func (o *outbox) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.changed.Broadcast()
}

// drain writes the queue's first line, and goes on until the queue is empty.
func (o *outbox) drain(line []byte) {
	for line != nil {
		if _, err := o.to.Write(line); err != nil {
			o.broken()
		}
		o.update(func() {
			o.bytes -= len(line)
			o.owed.add(o.queue[0].pays, -1)
			o.queue[0] = letter{}
			o.queue, line = o.queue[1:], nil
			if len(o.queue) > 0 {
				line = o.queue[0].line
			}
		})
	}
}

// owe reserves room for a call, if there is any.
func (o *outbox) owe(c cost) (ok bool) {
	o.update(func() {
		if ok = o.owed.calls+c.calls <= maxCalls && o.owed.bytes+c.bytes <= maxCallBytes; ok {
			o.owed.add(c, 1)
		}
	})
	return ok
}

// put queues the answer to admitted calls. With a nil line it only gives their room back.
func (o *outbox) put(line []byte, pays cost) {
	o.update(func() {
		if line == nil {
			o.owed.add(pays, -1)
		} else {
			o.enqueue(line, pays)
		}
	})
}

// offer queues a notification or a refusal, unless the client has long stopped reading.
func (o *outbox) offer(line []byte) {
	o.update(func() {
		if len(o.queue) < maxOffered && (len(line) < 1024 || o.bytes < behind) {
			o.enqueue(line, cost{})
		}
	})
}

func (o *outbox) enqueue(line []byte, pays cost) {
	o.queue = append(o.queue, letter{append(line, '\n'), pays})
	if o.bytes += len(line) + 1; len(o.queue) == 1 {
		go o.drain(o.queue[0].line)
	}
}

func (o *outbox) waitFor(limit time.Duration, holds func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	_ = o.wait(ctx, holds) // the caller goes on either way
}

func (o *outbox) wait(ctx context.Context, holds func() bool) error {
	defer context.AfterFunc(ctx, func() { o.update(func() {}) })()
	o.mu.Lock()
	defer o.mu.Unlock()
	for !holds() && ctx.Err() == nil {
		o.changed.Wait()
	}
	return ctx.Err()
}
