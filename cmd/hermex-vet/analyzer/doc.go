// Package analyzer reports process starts that bypass the hermex wrapper.
// Add [Analyzer] to any go/analysis driver; hermex-vet is the ready-made one.
//
// # What it reports
//
//   - Command and CommandContext of os/exec and execabs, an exec.Cmd literal, variable or struct field,
//     and new(exec.Cmd), unless the Cmd reaches Apply in time or can never be started.
//   - Those functions as values, as in var run = exec.Command.
//   - os.StartProcess; Exec, ForkExec and StartProcess of syscall and x/sys/unix; Windows' CreateProcess,
//     CreateProcessAsUser and ShellExecute; and a raw system call that executes a program.
//   - An assignment to Env after Apply, or on a Cmd from the library's Command, unless another Apply follows.
//     Set the variable in the profile, or with Wrapper.With.
//   - A change of ExtraFiles after Apply, which has padded it to close inherited descriptors. An assignment
//     would let those leak, and an append gives the file the wrong number.
//   - A //hermex:allow that has no reason, or that silences nothing. One directive silences one site.
//
// A Cmd reaches Apply in time if no path starts it, or lets it leave the function, first. It is followed through
// branches, loops, reassignments and struct fields. A function that it is passed to, in any package, counts for what it does.
// A Cmd can never be started if it has a Process. Nor can a literal without a Path that has a ProcessState or an Err,
// or that stays in its function. Import aliases, dot imports and type aliases make no difference.
//
// A run sees the files of one build, so repeat it with another GOOS, or with -tags in GOFLAGS.
//
// # What it reports, although it may be right
//
//   - A Cmd that is returned, sent or appended to a list, and applied by whoever receives it.
//   - An Apply that is reached through a closure, an interface or a function value, or that stands right of && or ||.
//   - Two branches on the same condition, where one applies and the other starts.
//   - A Cmd that could be started, but never is.
//
// # What it misses
//
//   - A start inside a package that is not being checked, such as a dependency, or in C or assembly.
//   - Dir changed after Apply, which has by then resolved a relative program and PWD against it.
//   - Env or ExtraFiles changed by copy, through a pointer to the field, by a function value, or in a function
//     that finds an applied Cmd in a field or a global that another function filled.
//   - A start before Apply by a function value, or by a closure that was written before the Cmd was made.
//   - A Cmd whose Process is set from a value that turns out to be nil.
package analyzer
