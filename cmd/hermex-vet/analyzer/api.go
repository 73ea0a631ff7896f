package analyzer

import (
	"go/types"
	"slices"
	"strings"
)

// This file is everything that the analyzer knows of other packages by name.

const wrapperPath = "github.com/hermex-dev/hermex/wrapper"

// constructors return a Cmd that inherits the whole environment.
var constructors = map[string][]string{
	"os/exec":                  {"Command", "CommandContext"},
	"golang.org/x/sys/execabs": {"Command", "CommandContext"},
}

// starters start a program without a Cmd, so Apply cannot help them.
var starters = map[string][]string{
	"os":                       {"StartProcess"},
	"syscall":                  {"Exec", "ForkExec", "StartProcess", "CreateProcess", "CreateProcessAsUser"},
	"golang.org/x/sys/unix":    {"Exec", "ForkExec", "StartProcess"},
	"golang.org/x/sys/windows": {"CreateProcess", "CreateProcessAsUser", "ShellExecute"},
}

var execNumbers = []string{"SYS_EXECVE", "SYS_EXECVEAT", "SYS_FEXECVE", "SYS_POSIX_SPAWN"}

// execSyscalls are the system call numbers that run a program.
var execSyscalls = map[string][]string{
	"syscall":               execNumbers,
	"golang.org/x/sys/unix": execNumbers,
}

// startMethods are the methods of Cmd that start it.
var startMethods = []string{"Start", "Run", "Output", "CombinedOutput"}

// printers are packages that only describe a Cmd that they are given.
var printers = []string{"fmt", "log", "log/slog", "testing"}

// errorMakers never return nil.
var errorMakers = map[string][]string{"errors": {"New"}, "fmt": {"Errorf"}}

// pkgPath is the import path of obj's package, as its importers spell it.
func pkgPath(obj types.Object) string {
	if obj == nil || obj.Pkg() == nil {
		return ""
	}
	path := "/" + obj.Pkg().Path()
	if _, after, ok := strings.Cut(path, "/vendor/"); ok {
		return after
	}
	return path[1:]
}

// listed reports whether obj is one of the package-level names in table.
func listed(table map[string][]string, obj types.Object) bool {
	return obj != nil && slices.Contains(table[pkgPath(obj)], obj.Name()) && obj.Parent() == obj.Pkg().Scope()
}

func qualified(obj types.Object) string { return obj.Pkg().Name() + "." + obj.Name() }

func isNamed(t types.Type, path, name string) bool {
	named, ok := types.Unalias(t).(*types.Named)
	return ok && named.Obj().Name() == name && pkgPath(named.Obj()) == path
}

func isCmd(t types.Type) bool { return isNamed(t, "os/exec", "Cmd") }

func isCmdPointer(t types.Type) bool { return !isCmd(t) && isCmd(deref(t)) }

func deref(t types.Type) types.Type {
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

// wrapperSummary describes the library's two entry points, which are trusted
// and not analysed. It is nil for any other function.
func wrapperSummary(fn *types.Func) *summary {
	if pkgPath(fn) != wrapperPath {
		return nil
	}
	recv := fn.Signature().Recv()
	onWrapper := recv != nil && isNamed(deref(recv.Type()), wrapperPath, "Wrapper")
	switch {
	case fn.Name() == "Command" && (recv == nil || onWrapper):
		return &summary{ReturnsApplied: true}
	case fn.Name() == "Apply" && onWrapper:
		return &summary{Params: []paramEffect{{Index: 1, Effect: applies}}}
	}
	return nil
}
