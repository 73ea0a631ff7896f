// Command hermex-mcp is an MCP server on standard input and output. Its one tool, exec, runs a
// model's commands under a hermex profile.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

func main() {
	os.Exit(cli.Report(os.Stderr, command().Execute()))
}

func command() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:   "hermex-mcp [flags]",
		Short: "Serve an exec tool whose commands cannot reach your keys",
		Long: `Serve the Model Context Protocol on standard input and output. The one tool, exec,
runs a command under the profile (default agent), in --dir or below it. Each call
ends with its whole process tree.`,
		Example:       "  hermex-mcp --dir ~/src/project --enable-sh",
		Version:       cli.Version(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.Errorf("`hermex-mcp --help` lists the flags", "hermex-mcp takes no arguments")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error { return serve(&c) },
	}
	c.addFlags(cmd)
	cmd.SetFlagErrorFunc(cli.FlagError)
	return cmd
}

func serve(c *config) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A write to a client that has gone must fail, not kill the server before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	t, err := newTool(ctx, c)
	if err != nil {
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "hermex", Version: cli.Version()}, nil)
	mcp.AddTool(server, t.definition(), t.call)
	if err := server.Run(ctx, &mcp.StdioTransport{}); err != nil && ctx.Err() == nil {
		// The SDK's error can quote the message, and so a value of env.
		return cli.Errorf("start hermex-mcp from an MCP client, as a stdio server", "the session broke off: the client has gone, or sent something that is not MCP")
	}
	return nil
}
