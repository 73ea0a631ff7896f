package profile

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
)

var (
	lockTypes = []string{
		"sleep", "shutdown", "idle",
		"handle-power-key", "handle-reboot-key", "handle-suspend-key", "handle-hibernate-key", "handle-lid-switch",
	}
	limitKeys = []string{"memory", "tasks", "cpu"}
)

func readChoice(choices ...string) func(any) (string, error) {
	return func(value any) (string, error) {
		text, err := readText(value, nil)
		if err == nil && text != "" && !slices.Contains(choices, text) {
			hint := suggest(text, choices, "choices")
			if len(choices) == 1 {
				hint = "write " + strconv.Quote(choices[0]) + ", or leave it out"
			}
			err = fault.New(hint, "must be %s", strings.Join(choices, " or "))
		}
		return text, err
	}
}

func checkCredential(name string) error {
	if strings.Contains(name, "/") || name == "." || name == ".." {
		return fault.New("give the name from the unit's LoadCredential=; for a path use stdin_file", "is not a credential's name")
	}
	return nil
}

func checkLocks(text string) error {
	for lock := range strings.SplitSeq(text, ":") {
		if text != "" && !slices.Contains(lockTypes, lock) {
			return fault.New(suggest(lock, lockTypes, "locks"), "must be logind locks joined by colons, such as sleep:idle")
		}
	}
	return nil
}

// readDuration takes what Go does, days in front of that, or a bare number of seconds.
func readDuration(value any) (time.Duration, error) {
	const hint = `write seconds, or a number and its unit, such as "30s", "1h30m" or "2d"`
	var text string
	switch v := value.(type) {
	case string:
		text = v
	case int64:
		text = strconv.FormatInt(v, 10)
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return 0, wrongType(value, "a string or a number", hint)
	}
	d, ok := parseDuration(text)
	if !ok {
		return 0, fault.New(hint, "is not a duration")
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, bool) {
	const hoursPerDay = 24
	isNumber := func(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }
	var total time.Duration
	if isNumber(text) {
		text += "s"
	} else if days, rest, found := strings.Cut(text, "d"); found {
		hours, err := time.ParseDuration(days + "h")
		if err != nil || !isNumber(days) || hours > math.MaxInt64/hoursPerDay {
			return 0, false
		}
		total, text = hoursPerDay*hours, rest
	}
	if text == "" {
		return total, true
	}
	d, err := time.ParseDuration(text)
	return total + d, err == nil && d >= 0 && total+d >= 0
}

// wholeNumber reads an integer of a manifest, or the text of a flag.
func wholeNumber(value any) (uint64, bool) {
	switch v := value.(type) {
	case int64:
		return uint64(v), v >= 0
	case string:
		n, err := strconv.ParseUint(v, 10, 63)
		return n, err == nil
	}
	return 0, false
}

func readDescriptors(value any) ([]int, error) {
	list, ok := value.([]any)
	if value == "all" {
		list = []any{value}
	} else if !ok {
		return nil, wrongType(value, "a list", `write keep_fd = [7], or keep_fd = "all"`)
	}
	var fds []int
	for _, item := range list {
		switch fd, ok := wholeNumber(item); {
		case item == "all":
			fds = append(fds, allDescriptors)
		case !ok || fd >= math.MaxInt32:
			return nil, fault.New(`give a descriptor's number, such as 7, or "all"`, "is not a descriptor")
		case fd > 2: // the standard streams always pass
			fds = append(fds, int(fd))
		}
	}
	return fds, nil
}

func readSignals(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok {
		return nil, wrongType(value, "a list", `write ignore_signal = ["PIPE"]`)
	}
	names := make([]string, len(list))
	for i, item := range list {
		if n, isNumber := item.(int64); isNumber {
			item = strconv.FormatInt(n, 10)
		}
		written, err := readText(item, nil)
		if err != nil {
			return nil, err
		}
		if names[i], ok = signals.Ignorable(written); !ok {
			return nil, fault.New(suggest(names[i], signals.Names(), "signals"), "%s is not a signal that can be ignored", fault.Name(written))
		}
	}
	return names, nil
}

// readLimit accepts a table, or the flag's own list of KEY=VALUE.
func readLimit(value any) (Limit, error) {
	const hint = `the limits are written memory=1G, tasks=100 and cpu=50%; in a manifest, limit = { memory = "1G" }`
	table, ok := value.(map[string]any)
	if !ok {
		pairs, err := readList(value, nil)
		if err != nil {
			return Limit{}, wrongType(value, "a table", hint)
		}
		table = map[string]any{}
		for _, pair := range pairs {
			key, amount, _ := strings.Cut(pair, "=")
			table[key] = amount
		}
	}
	var limit Limit
	for _, key := range sortedKeys(table) {
		var n uint64
		switch key {
		case "memory":
			n = readBytes(table[key])
			limit.Memory = n
		case "tasks":
			n, _ = wholeNumber(table[key])
			limit.Tasks = n
		case "cpu":
			text, _ := table[key].(string)
			if percent, ok := strings.CutSuffix(text, "%"); ok {
				n, _ = strconv.ParseUint(percent, 10, 64)
			}
			limit.CPU = n
		default:
			return Limit{}, unknownKey(key, limitKeys)
		}
		if n == 0 || n >= math.MaxInt64 || limit.CPU > math.MaxInt32 {
			return Limit{}, fault.New(hint, "%s is not a positive amount", key)
		}
	}
	return limit, nil
}

// readBytes reads a size with systemd's suffixes, which count in 1024s. It returns 0 for anything else.
func readBytes(value any) uint64 {
	if n, ok := wholeNumber(value); ok {
		return n
	}
	text, _ := value.(string)
	number := strings.TrimRight(text, "KMGTkmgt")
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || len(text) != len(number)+1 {
		return 0
	}
	n = math.Ldexp(n, 10*(1+strings.Index("KMGT", strings.ToUpper(text[len(number):]))))
	if n >= 1 && n < math.MaxInt64 {
		return uint64(n)
	}
	return 0
}
