package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A progress tells the client each second that a call is still under way, if the client has asked for that.
type progress struct {
	state atomic.Pointer[func() string]
	end   func() // it returns after the last notification, so that none follows the answer
}

func reportProgress(ctx context.Context, req *mcp.CallToolRequest) *progress {
	p := &progress{end: func() {}}
	token := req.Params.GetProgressToken()
	if token == nil {
		return p
	}
	p.show(func() string { return "waiting" })
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	p.end = func() { cancel(); reporter.Wait() }
	reporter.Go(func() {
		began, ticker := time.Now(), time.NewTicker(time.Second)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			seconds := time.Since(began).Round(time.Millisecond).Seconds()
			message := fmt.Sprintf("%.0f s: %s", seconds, (*p.state.Load())())
			// A client that has gone is noticed by the call itself.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: seconds, Message: message})
		}
	})
	return p
}

// show says where the message comes from.
func (p *progress) show(state func() string) { p.state.Store(&state) }
