package manager

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

// cgroups is where cgroup v2 is mounted, as a path of an [fs.FS] of the whole system.
const cgroups = "sys/fs/cgroup"

// A ceiling names one number that a cgroup may not exceed.
type ceiling struct {
	file          string // such as io.max
	device, field string // such as 8:0 and rbps, where the file holds several numbers
}

// limits are what binds the processes of a cgroup.
type limits struct {
	ceilings map[ceiling]uint64 // cpu.max is in microseconds for each second
	sets     map[string]mask    // by file: cpuset.cpus and cpuset.mems
}

func newLimits() limits { return limits{map[ceiling]uint64{}, map[string]mask{}} }

// readLimits finds the tightest of each limit in a cgroup's folder and those above it.
// A folder that does not exist yet has none.
func readLimits(system fs.FS, group string) (limits, error) {
	l := newLimits()
	for ; paths.Within(group, cgroups); group = path.Dir(group) {
		files, err := fs.ReadDir(system, group)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return l, err
		}
		for _, file := range files {
			name := file.Name()
			set, effective := strings.CutSuffix(name, ".effective")
			// The kernel has worked the folders above into an effective set, so the deepest one counts.
			isSet := effective && setProperties[set] != "" && l.sets[set] == nil
			if file.IsDir() || !isSet && path.Ext(name) != ".max" && path.Ext(name) != ".high" {
				continue
			}
			switch text, err := fs.ReadFile(system, path.Join(group, name)); {
			case errors.Is(err, fs.ErrNotExist): // systemd has just switched that controller off
			case err != nil:
				return l, err
			case isSet:
				l.sets[set] = parseMask(string(text))
			default:
				l.parseCeilings(name, string(text))
			}
		}
	}
	return l, nil
}

// parseCeilings reads lines of the forms "VALUE", "DEVICE VALUE" and "DEVICE FIELD=VALUE…", and cpu.max's "QUOTA PERIOD".
func (l limits) parseCeilings(file, text string) {
	for line := range strings.Lines(text) {
		words, c := strings.Fields(line), ceiling{file: file}
		if file == "cpu.max" && len(words) == 2 {
			quota, limited := amount(words[0])
			if period, _ := amount(words[1]); limited && period > 0 {
				l.lower(c, quota*1_000_000/period)
			}
			continue
		}
		if len(words) > 1 {
			c.device, words = words[0], words[1:]
		}
		for _, word := range words {
			if field, value, found := strings.Cut(word, "="); found {
				c.field, word = field, value
			}
			if n, limited := amount(word); limited {
				l.lower(c, n)
			}
		}
	}
}

// amount is false for "max", and for the huge number that some kernels write in its place.
func amount(word string) (n uint64, limited bool) {
	whole, _, _ := strings.Cut(word, ".")
	n, err := strconv.ParseUint(whole, 10, 62)
	return n, err == nil
}

func (l limits) lower(c ceiling, n uint64) {
	if old, ok := l.ceilings[c]; !ok || n < old {
		l.ceilings[c] = n
	}
}

// beyond returns those of the limits that other does not keep to. Of a set it leaves what both allow.
func (l limits) beyond(other limits) limits {
	rest := newLimits()
	for c, n := range l.ceilings {
		if theirs, ok := other.ceilings[c]; !ok || theirs > n {
			rest.ceilings[c] = n
		}
	}
	for file, set := range l.sets {
		if theirs, ok := other.sets[file]; !ok {
			rest.sets[file] = set
		} else if both := theirs.and(set); !slices.Equal(both, theirs) {
			rest.sets[file] = both
		}
	}
	return rest
}

// files names the limits as the kernel does, sorted.
func (l limits) files() []string {
	files := slices.Collect(maps.Keys(l.sets))
	for c := range l.ceilings {
		files = append(files, c.file)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// A mask has a bit for each processor or memory node, as systemd takes them. Its last byte is never 0.
type mask []byte

// parseMask reads a list such as "0-3,8".
func parseMask(text string) mask {
	m := mask{}
	for span := range strings.SplitSeq(strings.TrimSpace(text), ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, _ := strconv.ParseUint(from, 10, 16)
		last, err := strconv.ParseUint(to, 10, 16)
		for i := int(first); err == nil && i <= int(last); i++ {
			for len(m) <= i/8 {
				m = append(m, 0)
			}
			m[i/8] |= 1 << (i % 8)
		}
	}
	return m
}

func (m mask) and(other mask) mask {
	both := make(mask, min(len(m), len(other)))
	for i := range both {
		both[i] = m[i] & other[i]
	}
	return bytes.TrimRight(both, "\x00")
}
