// Command hermex-mcp is an MCP server on standard input and output. Its tools run a model's
// commands under a hermex profile. Its subcommand adopt puts a client's other servers behind hermex.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/stdio"
)

func main() {
	os.Exit(cli.Report(os.Stderr, cli.Execute(command(), os.Args[1:])))
}

func command() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:   "hermex-mcp [flags]",
		Short: "Serve an exec tool whose commands cannot reach your keys",
		Long: `Serve the Model Context Protocol on standard input and output. The tool exec runs
a command under the profile (default agent), in --dir or below it. Each call
ends with its whole process tree.

With --enable-jobs, a command can also go on in the background or on a terminal,
and the tools job_read, job_write, job_stop and job_list attend to it. All jobs
end with the server.`,
		Example:       "  hermex-mcp -p private --dir ~/src/project --enable-sh --enable-jobs",
		Version:       cli.Version(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.Errorf("`hermex-mcp --help` lists the flags", "hermex-mcp takes no arguments, and its one subcommand is adopt")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error { return serve(&c) },
	}
	c.addFlags(cmd)
	cmd.AddCommand(adoptCommand())
	cmd.SetFlagErrorFunc(cli.FlagError)
	return cmd
}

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
	prompts := choosePrompts(s.profile, s.plan)
	description := describer{s.workspace, s.profile, s.plan}.description(s.wrapper, c, prompts)
	warner := warner{shield: s.plan.Shield, leftovers: s.profile.Leftovers, enableJobs: c.enableJobs, caveats: s.caveats}
	jobs := &jobs{serving: ctx, wrapper: s.jobWrapper, most: c.maxJobs, maxOutput: c.maxOutput}

	server := mcp.NewServer(&mcp.Implementation{Name: "hermex", Version: cli.Version()}, nil)
	client := stdio.New(os.Stdin, os.Stdout)
	exec := execTool{
		config: c, wrapper: s.wrapper, workspace: s.workspace, env: s.env,
		prompts: prompts, slots: newSlots(c, client), jobs: jobs, warner: warner,
	}
	exec.addTo(ctx, server, description, describeSettable(s.profile))
	if c.enableJobs {
		tools := jobTools{jobs: jobs, client: client, warner: warner, longestWait: max(c.maxTimeout, clientPatience-defaultKillAfter)}
		tools.addTo(ctx, server)
	}
	context.AfterFunc(client.Session(), cancel) // the jobs then end alongside the calls, not after them
	_ = server.Run(ctx, client)                 // the transport fails in no other way than by ending
	cancel()
	jobs.wait()
	client.Flush(time.Second)
	return s.endSession()
}
