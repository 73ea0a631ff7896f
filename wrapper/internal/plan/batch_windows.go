package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

const (
	// cmdSyntax is what cmd.exe acts on in spite of quotes, or as soon as a script takes them off.
	cmdSyntax = "\"%!^&|<>\r\n"
	batchHint = `cmd.exe would act on " % ! ^ & | < >, on a line break, and on ( or ) in text that has no space; `
)

// interpretBatch hands a batch file to cmd.exe. Left to itself, Windows would have cmd.exe look
// argv[0] up again, in the working directory first, and run the registry's AutoRun commands.
//
// It refuses what it cannot pass as text. An escape would last for one reading, and a script that
// passes its arguments on has them read again. One that reads %1 and not %* splits an argument without a space at , ; and =, as at the prompt.
func interpretBatch(p program) (program, error) {
	if !isBatch(p.path) {
		return p, nil
	}
	script := filepath.FromSlash(p.path)
	if !isText(script, "(),;=") { // The last three would end the name.
		return p, fault.New(batchHint+"in a path without a space, also on , ; =; move or rename it", "the path of the batch file %s is not plain text to cmd.exe", fault.Name(script))
	}
	for i, arg := range p.args[1:] {
		if !isText(arg, "()") {
			return p, fault.New(batchHint+"start the program that the script starts, or pass the text in a file",
				"argument %d of the batch file %s is not plain text to cmd.exe", i+1, fault.Name(script))
		}
	}
	system, err := windows.GetSystemDirectory() // COMSPEC is not asked, since no variable steers hermex.
	if err != nil {
		return p, fault.New("", "cannot find cmd.exe: %v", err)
	}
	p.path = filepath.Join(system, "cmd.exe")
	// If the command began with a quote, cmd.exe would drop that and the last one. The @ is there to come first.
	p.args = slices.Concat([]string{p.path, "/d", "/v:off", "/c", "@", script}, p.args[1:])
	return p, nil
}

// isBatch judges the name as Windows resolves it, which is without dots and spaces at its end.
func isBatch(path string) bool {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		path = full
	}
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, `. \/`)))
	return extension == ".bat" || extension == ".cmd"
}

// isText takes the characters that need quotes, which only a word with a space or a tab gets.
func isText(word, needQuotes string) bool {
	return !strings.ContainsAny(word, cmdSyntax) && (strings.ContainsAny(word, " \t") || !strings.ContainsAny(word, needQuotes))
}
