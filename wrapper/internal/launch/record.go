package launch

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func (p *Process) recordStart() {
	if p.Record == nil {
		return
	}
	spec, scrub, declared := p.Plan.Spec(), p.Log.scrubber(), p.Setup.Profile
	here, _ := os.Getwd() // the record does without
	line := record.Line{Event: "start", Profile: declared.Name, Program: scrub(spec.Path), Dir: scrub(cmp.Or(spec.Dir, here)), Network: profile.Network(declared)}
	for _, name := range profile.SecretNames(declared) {
		if p.Values.Secret(name) != "" {
			line.Secrets = append(line.Secrets, name)
		}
	}
	if p.Setup.RecordCommand {
		line.Command = describeCommand(p.Setup, scrub)
	}
	p.Record.Add(line)
}

// describeCommand takes out the secrets that hermex knows before it quotes or cuts anything, and then each word that looks like one.
func describeCommand(s Setup, scrub func(string) string) string {
	const longest = 4096
	words := []string{withoutLikelySecrets(scrub(s.Sh + s.Execline))}
	for _, word := range append(s.Argv[:len(s.Argv):len(s.Argv)], s.ScriptArgs...) {
		if word = withoutLikelySecrets(scrub(word)); word == "" || strings.ContainsAny(word, " \t\n\"'") {
			word = strconv.Quote(word)
		}
		words = append(words, word)
	}
	command := strings.TrimSpace(strings.Join(words, " "))
	if len(command) > longest {
		return strings.ToValidUTF8(command[:longest], "") + "…"
	}
	return command
}

func withoutLikelySecrets(text string) string {
	const gone = "[redacted]"
	var out strings.Builder
	name := "" // of the option, the variable or the header that the next word may be the value of
	for text != "" {
		end := strings.IndexAny(text+" ", " \t\n\"'`=;|&<>(),")
		word := text[:end]
		switch isName := strings.HasSuffix(word, ":") || word == "Bearer" || word == "Basic" || strings.HasPrefix(word, "--") || strings.HasPrefix(text[end:], "="); {
		case word == "":
		case strings.HasPrefix(word, "$") || strings.Contains(word, "[redacted:"):
			name = ""
		case policy.LooksSecret("", word), !isName && name != "" && len(word) >= redact.MinLength && policy.LooksSecret(name, word):
			word, name = gone, ""
		case word == "Bearer" || word == "Basic":
			name = "TOKEN"
		case isName:
			name = strings.ReplaceAll(strings.Trim(word, "-:"), "-", "_")
		default:
			name = ""
		}
		out.WriteString(word + text[end:min(end+1, len(text))])
		text = text[min(end+1, len(text)):]
	}
	return out.String()
}

// recordEnd has no status for a child that never started.
func (p *Process) recordEnd() {
	line := record.Line{Event: "end"}
	if r := p.result; r != nil {
		if line.TimedOut = r.TimedOut; r.Signal != 0 {
			line.Signal = signals.Name(r.Signal)
		} else {
			line.Status = &r.ExitCode
		}
	}
	if review := p.review.Load(); review != nil {
		line.Changed, line.Moved = review.changed, review.moved
	}
	p.Record.Add(line)
	if warning := p.Record.Close(); warning != nil {
		if p.Log.of(p.Plan).Warn(warning); p.result != nil {
			p.result.PathWarnings = append(p.result.PathWarnings, warning)
		}
	}
}
