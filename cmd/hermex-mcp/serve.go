package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/stdio"
)

func serve(c *config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A write to a client that has gone must fail, not kill the server before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	s, err := newService(ctx, c)
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "hermex", Version: cli.Version()}, nil)
	s.addExecTool(server)
	if s.enableJobs {
		s.addJobTools(server)
	}
	s.client = stdio.New(os.Stdin, os.Stdout)
	go func() {
		<-s.client.Closed()
		cancel() // the jobs then end alongside the calls, not after them
	}()
	_ = server.Run(ctx, s.client) // the transport fails in no other way than by ending
	cancel()
	s.jobs.wait()
	s.client.Flush(time.Second)
	return nil
}
