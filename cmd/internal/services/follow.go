package services

import (
	"os"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

// This file lets a running service follow a change to its hosts. Its hermex reads the manifest with
// which it was started again, so that name becomes a link to the service's new manifest.

// outlived maps each earlier manifest with a network that a process still runs from to the one that has taken its place.
func outlived(root unit.Root, applied state) map[string]entry {
	if root != "" {
		return nil
	}
	return successors(applied, manifestsInUse(), func(file string) bool { _, has := withoutNetwork(file); return has })
}

// successors goes by names alone, so that a second apply finishes what a crash has cut short.
func successors(applied state, files []string, counts func(string) bool) map[string]entry {
	byStem, found := map[string][]entry{}, map[string]entry{}
	for _, e := range applied.Services {
		byStem[stemOf(e.Manifest)] = append(byStem[stemOf(e.Manifest)], e)
	}
	for _, file := range files {
		// Two services can share a stem, as a:b and a_b do, and neither may get the other's hosts.
		if same := byStem[stemOf(file)]; len(same) == 1 && same[0].Manifest != file && counts(file) {
			found[file] = same[0]
		}
	}
	return found
}

func stemOf(file string) string {
	file = strings.TrimSuffix(file, ".toml")
	return strings.TrimSuffix(file, path.Ext(file))
}

// manifestsInUse asks the processes, since systemd knows only the lines that it would run next.
func manifestsInUse() (files []string) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		line, _ := os.ReadFile("/proc/" + process.Name() + "/cmdline") // it may have ended, or be no process
		words := strings.Split(string(line), "\x00")
		if len(words) > 3 && words[1] == "run" && words[2] == "--manifest" && path.Dir(words[3]) == manifestFolder && isManifestName(words[3]) {
			files = append(files, path.Clean(words[3]))
		}
	}
	return files
}

// leadsTo reports whether a file is a link to a manifest beside it.
func leadsTo(file, manifest string) bool {
	target, _ := os.Readlink(file)
	return target == path.Base(manifest)
}

// lead makes it one. The file is never missing meanwhile.
func lead(file, manifest string) error {
	if leadsTo(file, manifest) {
		return nil
	}
	unfinished := path.Join(path.Dir(file), strings.Replace(cli.Unfinished, "*", "link", 1))
	_ = os.Remove(unfinished) // a crash may have left it
	err := os.Symlink(path.Base(manifest), unfinished)
	if err == nil {
		err = os.Rename(unfinished, file)
	}
	return err
}

// withoutNetwork returns all else that a service's manifest has, and whether it has that key.
func withoutNetwork(file string) (profiles map[string]map[string]any, has bool) {
	var m struct{ Profiles map[string]map[string]any }
	_, _ = toml.DecodeFile(file, &m) // one that cannot be read has none
	_, has = m.Profiles["default"]["network"]
	delete(m.Profiles["default"], "network")
	return m.Profiles, has
}

// changesOnlyHosts reports whether nothing else sets the drop-in apart from the one that systemd has.
func (d dropIn) changesOnlyHosts() bool {
	loaded, _ := os.ReadFile(d.file(generatedFolder))
	earlier := regexp.MustCompile(regexp.QuoteMeta(stemOf(d.Manifest)) + `\.[0-9a-f]{16}\.toml`).Find(loaded)
	before, had := withoutNetwork(string(earlier))
	after, has := withoutNetwork(d.Manifest)
	return had && has && reflect.DeepEqual(before, after) && strings.ReplaceAll(string(loaded), string(earlier), d.Manifest) == d.text
}
