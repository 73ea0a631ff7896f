package source

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// WarnOfDoubts names the lines of env files whose author may have meant another value.
func WarnOfDoubts(v Values, warnings *fault.Warnings) {
	for _, path := range slices.Sorted(maps.Keys(v.doubted)) {
		unusual := slices.DeleteFunc(slices.Clone(v.doubted[path]), func(e envfile.Entry) bool { return e.Doubt.Usual })
		for _, doubt := range describeDoubts(unusual) {
			warnings.Add(doubt.Hint, "%s: %s", v.set.describeEnvFile(path), doubt.Message)
		}
	}
}

// CheckEnvFile returns what is wrong with an env file's text, or else all that other readers would
// read differently, for one name or for "". It reads no pipe.
func CheckEnvFile(s Set, path, name string) (doubts fault.Warnings, err error) {
	f := newFetcher(context.Background(), s, nil)
	_, _, err = f.readEnvFile(path, name)
	return describeDoubts(f.doubted[path]), err
}

// describeDoubts makes one warning for each cause, so that a long file does not fill the screen.
func describeDoubts(entries []envfile.Entry) (warnings fault.Warnings) {
	const mostLines = 5
	var causes []*envfile.Doubt
	lines := map[*envfile.Doubt][]string{}
	for _, e := range slices.SortedFunc(slices.Values(entries), func(a, b envfile.Entry) int { return a.Line - b.Line }) {
		if lines[e.Doubt] == nil {
			causes = append(causes, e.Doubt)
		}
		lines[e.Doubt] = append(lines[e.Doubt], "line "+strconv.Itoa(e.Line))
	}
	for _, doubt := range causes {
		all := slices.Compact(lines[doubt])
		where := strings.Join(all[:min(len(all), mostLines)], ", ")
		if len(all) > mostLines {
			where += " and " + strconv.Itoa(len(all)-mostLines) + " more"
		}
		warnings.Add(doubt.Hint, "%s: %s", where, doubt.Cause)
	}
	return warnings
}
