package unit

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// installedFolders lists where a manager looks for units, from the first choice to the last. See systemd.unit(5).
func installedFolders(user bool) []string {
	if !user {
		return strings.Fields(`/etc/systemd/system.control /run/systemd/system.control /run/systemd/transient
			/run/systemd/generator.early /etc/systemd/system /etc/systemd/system.attached /run/systemd/system
			/run/systemd/system.attached /run/systemd/generator /usr/local/lib/systemd/system /usr/lib/systemd/system
			/lib/systemd/system /run/systemd/generator.late`)
	}
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	var folders []string
	add := func(name string, roots ...string) {
		for _, root := range roots {
			if filepath.IsAbs(root) {
				folders = append(folders, filepath.Join(root, "systemd", name))
			}
		}
	}
	add("user.control", config, runtime)
	add("transient", runtime)
	add("generator.early", runtime)
	add("user", config)
	add("user", filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"))...)
	add("user", "/etc", runtime, "/run")
	add("generator", runtime)
	add("user", cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(os.Getenv("HOME"), ".local/share")))
	add("user", filepath.SplitList(cmp.Or(os.Getenv("XDG_DATA_DIRS"), "/usr/local/share:/usr/share"))...)
	add("user", "/usr/local/lib", "/usr/local/share", "/usr/lib", "/usr/share")
	add("generator.late", runtime)
	return folders
}

// A tree is the units of some folders. It is read from the files, since a manager can show no template and may not be running.
type tree struct {
	root    Root
	folders []string
	entries map[string]string   // by name, the path in the first folder that has it
	links   map[string]string   // of those, the name that each link leads to
	kin     map[string][]string // by template, the instances that have a file or drop-ins of their own

	// The generator asks the same of it for each service.
	files   map[string][]setting
	started map[string]map[string]bool
}

func openTree(root Root, folders []string) *tree {
	t := &tree{root, folders, map[string]string{}, map[string]string{}, map[string][]string{}, map[string][]setting{}, map[string]map[string]bool{}}
	for _, folder := range slices.Backward(folders) {
		host := root.Host(folder)
		entries, _ := os.ReadDir(host) // most of them do not exist
		for _, entry := range entries {
			name := entry.Name()
			t.entries[name] = filepath.Join(folder, name)
			if delete(t.links, name); entry.Type() == os.ModeSymlink {
				if target, _ := os.Readlink(filepath.Join(host, name)); filepath.Base(target) != name {
					t.links[name] = filepath.Base(target)
				}
			}
			if name = strings.TrimSuffix(name, ".d"); templateOf(name) != name && !slices.Contains(t.kin[templateOf(name)], name) {
				t.kin[templateOf(name)] = append(t.kin[templateOf(name)], name)
			}
		}
	}
	return t
}

// splitName cuts a name such as getty@tty1.service into getty@, tty1 and .service.
func splitName(name string) (prefix, instance, suffix string) {
	suffix = filepath.Ext(name)
	prefix, instance, templated := strings.Cut(strings.TrimSuffix(name, suffix), "@")
	if templated {
		prefix += "@"
	}
	return prefix, instance, suffix
}

// templateOf returns any other name as it is.
func templateOf(name string) string {
	prefix, _, suffix := splitName(name)
	return prefix + suffix
}

// resolve follows aliases to a unit's own name and its file, which is "" if there is none.
func (t *tree) resolve(name string) (own, file string) {
	_, instance, suffix := splitName(name)
	for range 8 {
		entry := cmp.Or(t.entries[name], t.entries[templateOf(name)])
		if entry == "" {
			break
		}
		own, file = name, entry
		if name = t.links[filepath.Base(entry)]; strings.HasSuffix(name, "@"+suffix) {
			name = strings.TrimSuffix(name, suffix) + instance + suffix
		}
		if name == own || filepath.Ext(name) != suffix {
			break
		}
	}
	return own, file
}

// namesOf returns a unit's own name, and then its aliases.
func (t *tree) namesOf(own string) []string {
	names := []string{own}
	_, instance, suffix := splitName(own)
	for _, name := range slices.Sorted(maps.Keys(t.links)) {
		if prefix, isTemplate := strings.CutSuffix(name, "@"+suffix); isTemplate {
			name = prefix + "@" + instance + suffix
		}
		if filepath.Ext(name) != suffix || slices.Contains(names, name) {
			continue
		}
		if resolved, _ := t.resolve(name); resolved == own {
			names = append(names, name)
		}
	}
	return names
}

// heirs lists the names whose drop-ins apply to a unit: its own, its template's, and those of each prefix up to a dash.
func heirs(name string) []string {
	names := []string{name}
	prefix, instance, suffix := splitName(name)
	if instance != "" {
		names, instance = append(names, heirs(prefix+suffix)...), "@"+instance
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(prefix, "@"), "-")
	if dash := strings.LastIndex(stem, "-"); dash > 0 {
		names = append(names, heirs(stem[:dash+1]+instance+suffix)...)
	}
	return names
}

// dropIns lists a unit's drop-ins in the order in which they apply. Of several with one name, the first found counts.
func (t *tree) dropIns(names []string) ([]string, error) {
	found := map[string]string{}
	for _, name := range append(slices.Clone(names), strings.TrimPrefix(filepath.Ext(names[0]), ".")) {
		for _, folder := range t.folders {
			for _, heir := range heirs(name) {
				if t.entries[heir+".d"] == "" {
					continue
				}
				dir := filepath.Join(folder, heir+".d")
				entries, err := os.ReadDir(t.root.Host(dir))
				if os.IsPermission(err) {
					return nil, cli.Errorf("run hermex unit as a user who may read it", "cannot list the drop-ins: %v", err)
				}
				for _, entry := range entries {
					if file := entry.Name(); filepath.Ext(file) == ".conf" && file[0] != '.' && !entry.IsDir() && found[file] == "" {
						found[file] = filepath.Join(dir, file)
					}
				}
			}
		}
	}
	var files []string
	for _, name := range slices.Sorted(maps.Keys(found)) {
		files = append(files, found[name])
	}
	return files, nil
}

// read returns the settings of a unit's file and of its drop-ins.
func (t *tree) read(file string, names []string) ([]setting, error) {
	dropIns, err := t.dropIns(names)
	if err != nil {
		return nil, err
	}
	var all []setting
	for _, file := range append([]string{file}, dropIns...) {
		if t.files[file] == nil {
			text, err := readFile(t.root.Host(file))
			if os.IsNotExist(err) && slices.Contains(dropIns, file) {
				continue // a link that leads nowhere
			} else if err != nil {
				return nil, cli.Errorf("name a unit file that you may read", "%v", err)
			}
			if t.files[file], err = parse(file, text); err != nil {
				return nil, err
			}
		}
		all = append(all, t.files[file]...)
	}
	return all, nil
}

// stemOf is the same for a template and its instances, even where a specifier brings the suffix, as in alert@%n.
func stemOf(name string) string {
	if prefix, _, templated := strings.Cut(name, "@"); templated {
		return prefix + "@"
	}
	return strings.TrimSuffix(name, ".service")
}

// startedBy returns the stems of the services that units with some suffix start, or that any unit has for OnFailure.
func (t *tree) startedBy(kind string) map[string]bool {
	if t.started[kind] != nil {
		return t.started[kind]
	}
	stems := map[string]bool{}
	for entry := range t.entries {
		name := strings.TrimSuffix(entry, ".d")
		suffix := filepath.Ext(name)
		if suffix != kind && (kind != "OnFailure" || suffix != ".service" && !slices.Contains(strings.Fields(otherTypes), suffix)) {
			continue
		}
		_, file := t.resolve(name)
		settings, _ := t.read(file, []string{name}) // one that cannot be read may still match by its name
		started := strings.TrimSuffix(name, suffix)
		if !isOff(cmp.Or(lastValue(settings, "Socket", "Accept"), "no")) {
			started += "@"
		}
		if kind != "OnFailure" {
			stems[stemOf(cmp.Or(lastValue(settings, "Socket", "Service"), lastValue(settings, "Path", "Unit"), started))] = true
			continue
		}
		for _, line := range append(assignments(settings, "Unit", "OnFailure"), assignments(settings, "Unit", "OnSuccess")...) {
			for _, handler := range strings.Fields(line.value) {
				stems[stemOf(handler)] = true
			}
		}
	}
	t.started[kind] = stems
	return stems
}
