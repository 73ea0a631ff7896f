// Package wrapper starts programs with exactly the environment that was declared for them.
//
// With nothing declared, that is PATH and LC_ALL=C. [Command] is a drop-in for exec.CommandContext:
//
//	out, err := wrapper.Command(ctx, "btrfs", "filesystem", "show").Output()
//
// A manifest pins PATH and defines profiles that let more through. [Load] picks one:
//
//	w, err := wrapper.Load("/etc/hermex/manifest.toml", "storage")
//	cmd := w.Command(ctx, "cryptsetup", "status", "pool")
//
// [Wrapper.Apply] does the same to an existing Cmd; [Wrapper.With] adds keys.
//
// [Wrapper.Run] also supervises. It bounds time and output, ends the child's whole tree, puts a
// [Secret] on standard input, takes variables from an untrusted caller, and raises the shield,
// which keeps the child from reading this process through /proc:
//
//	w, err := wrapper.Load("", "agent")
//	res, err := w.Run(ctx, wrapper.Request{Argv: argv, Env: fromModel, Timeout: time.Minute})
//
// Run cuts long output. [Wrapper.Output] returns all of it, or an error.
//
// A profile can also fetch secrets for the child and hide paths from it, as the built-in profile
// "sealed" hides the user's keys. [Wrapper.Start] is Run without the wait: its [Process] can be read,
// signalled, stopped and given a terminal. [Wrapper.Explain] is a dry run; package wrappertest has a fake.
//
// A failure to start is an [*Error] with a cause and a hint. For a child that ran and failed,
// [Result.Err] is an [*ExitError]. No error, log or explanation holds a variable's value, apart
// from what such a child wrote to its standard error, where its secrets are redacted.
//
// [Open], [Wrapper.Exec] and [Wrapper.Wrap] are for programs that are launchers themselves, as the
// hermex command is.
package wrapper
