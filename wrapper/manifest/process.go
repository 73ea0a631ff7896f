package manifest

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
)

// Process holds the keys that shape the child's process. A zero field demands nothing.
type Process struct {
	Dir             string
	KeepFD          []int // sorted, each above 2
	StdinFile       string
	StdinCredential string
	Timeout         time.Duration
	KillAfter       time.Duration
	IgnoreSignal    []string // without SIG, sorted
	Inhibit         string   // logind's lock types, joined by colons
	Home            string   // "scratch"
	Shield          string   // "off", "auto" or "required"
	Runner          string   // "direct" or "systemd"
	Limit           Limit
}

// Limit bounds a child in a systemd scope. A zero field is no limit.
type Limit struct {
	Memory uint64 // bytes
	Tasks  uint64
	CPU    uint64 // percent of one core
}

var (
	lockTypes = []string{
		"sleep", "shutdown", "idle",
		"handle-power-key", "handle-reboot-key", "handle-suspend-key", "handle-hibernate-key", "handle-lid-switch",
	}
	limitKeys = []string{"memory", "tasks", "cpu"}
)

// readProcessKey is readKey for the keys that are also flags. An empty string switches a key
// off again in a profile that builds on another.
func readProcessKey(key string, value any) (any, error) {
	switch key {
	case "dir", "stdin_file":
		return readText(value, checkAbsolute)
	case "stdin_credential":
		return readText(value, checkCredential)
	case "keep_fd":
		return readDescriptors(value)
	case "timeout", "kill_after":
		return readDuration(value)
	case "ignore_signal":
		return readSignals(value)
	case "inhibit":
		return readText(value, checkLocks)
	case "home":
		return readText(value, oneOf("scratch"))
	case "shield":
		return readText(value, oneOf("off", "auto", "required"))
	case "runner":
		return readText(value, oneOf("direct", "systemd"))
	case "limit":
		return readLimit(value)
	}
	return nil, errUnknownKey
}

func oneOf(choices ...string) func(string) error {
	return func(text string) error {
		if text != "" && !slices.Contains(choices, text) {
			return fault.New(suggest(text, choices, "choices"), "must be %s", strings.Join(choices, " or "))
		}
		return nil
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

func readDuration(value any) (time.Duration, error) {
	const hint = `write a number and its unit, such as "30s", "5m" or "1h30m"`
	text, ok := value.(string)
	if !ok {
		return 0, wrongType(value, "a string", hint)
	}
	d, err := time.ParseDuration(text)
	if text != "" && (err != nil || d < 0) {
		return 0, fault.New(hint, "is not a duration")
	}
	return d, nil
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
	list, ok := items(value)
	if !ok {
		return nil, wrongType(value, "a list", "write keep_fd = [7]")
	}
	var fds []int
	for _, item := range list {
		fd, ok := wholeNumber(item)
		if !ok || fd >= math.MaxInt32 {
			return nil, fault.New("give a descriptor's number, such as 7", "is not a descriptor")
		}
		if fd > 2 { // the standard streams always pass
			fds = append(fds, int(fd))
		}
	}
	return fds, nil
}

func readSignals(value any) ([]string, error) {
	names, err := readList(value, nil)
	for i, name := range names {
		names[i] = strings.TrimPrefix(strings.ToUpper(name), "SIG")
		if !slices.Contains(signals.Ignorable, names[i]) {
			return nil, fault.New(suggest(names[i], signals.Ignorable, "signals"), "%s is not a signal that can be ignored", fault.Name(name))
		}
	}
	return names, err
}

// readLimit accepts a table, or the flag's own list of KEY=VALUE.
func readLimit(value any) (Limit, error) {
	const hint = `the limits are written memory=1G, tasks=100 and cpu=50%; in a manifest, limit = { memory = "1G" }`
	table, ok := entries(value)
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
