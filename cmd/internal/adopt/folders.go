package adopt

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

var (
	pathReference = regexp.MustCompile(`(?i)^\$\{((env:)?pwd|(env:|input:|config:)?[\w.-]*(workspace|folder|dir|directory|path|root|home|cwd|vault))(:[^}]*)?\}`)
	keyReference  = regexp.MustCompile(`(?i)key|token|secret|credential|pass|pwd|auth`)
	// keyPlace matches the name of a setting that leads to keys.
	keyPlace = regexp.MustCompile(`(?i)(key|token|secret|credential|creds|password|auth|env_?file|kubeconfig|mcp_remote_config)s?(file)?(_|$)`)
)

func hasExtension(path string, extensions string) bool {
	return slices.Contains(strings.Fields(extensions), strings.ToLower(filepath.Ext(path)))
}

// An opener makes writable what one server's entry names.
type opener struct {
	adoptee *adoptee
	places  *places
	had     []string // the writable paths that an earlier run gave it
	opened
}

// opened is what the words of an entry have come to.
type opened struct {
	granted     []string  // the writable paths that they call for
	flags       []string  // those of them that the client fills in
	loneFiles   []setting // files that the server may write without their folder, and what names them
	commandCode []string  // the part of its code which its command names
}

// keepFolders lets a sealed server go on using what its arguments and settings name.
func keepFolders(a *adoptee, p *places) opened {
	o := &opener{adoptee: a, places: p, had: a.added.Paths["writable"]}
	var kept []string
	keepCode(a, p, p.expand(a.command[0]))
	for i := 1; i < len(a.command); i++ {
		if s := a.argument(i); !holdsKey("", s.value) {
			if s.name == "ARG_DIRECTORY" || s.name == "ARG_PROJECT" { // where uv and its kin find the server
				keepPackage(a, p, p.expandAll(s.value))
			}
			for _, part := range splitPaths(s.value) {
				if path := o.keep(setting{s.name, part}, "an argument"); path != "" {
					kept = append(kept, path)
				}
			}
		}
	}
	o.commandCode, a.added.Named = slices.Clone(a.code), map[string]string{}
	for _, s := range a.env {
		if !slices.Contains(a.arriving, s.name) || !mayNameData(s.name) {
			continue
		}
		for _, part := range splitPaths(s.value) {
			if path := o.keep(setting{s.name, part}, s.name); path != "" {
				words := "what " + s.name + " names"
				if path == filepath.Dir(filepath.Clean(p.pathIn(part))) {
					words = "the folder of " + words
				}
				kept, a.added.Named[path] = append(kept, words), s.name
			}
		}
	}
	a.writes = slices.Compact(kept)
	return o.opened
}

// mayNameData reports whether a path in that variable is one that the server may write to.
func mayNameData(variable string) bool {
	return !policy.LoadsCode(variable) && !slices.Contains([]string{"PATH", "HOME", "SHELL", "PWD"}, variable)
}

// isFilledPath reports whether a word with placeholders is a path. That goes into hermex's own
// arguments, which every process can read, so no part of it may be a key.
func isFilledPath(s setting) bool {
	if !strings.HasPrefix(s.value, "/") && !pathReference.MatchString(s.value) || policy.LooksSecret(s.name, "") && !strings.Contains(s.value, "/") {
		return false
	}
	return !slices.ContainsFunc(placeholder.FindAllString(s.value, -1), func(reference string) bool {
		return keyReference.MatchString(reference) && !pathReference.MatchString(reference)
	})
}

// splitPaths takes a list of absolute paths apart. Anything else is one word.
func splitPaths(value string) []string {
	parts := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == filepath.ListSeparator })
	if exists(value) || slices.ContainsFunc(parts, func(part string) bool { return !filepath.IsAbs(part) }) {
		return []string{value}
	}
	return parts
}

// keep opens what a word names, if that is a path. It returns what has become writable.
func (o *opener) keep(s setting, about string) string {
	a, p := o.adoptee, o.places
	path := p.pathIn(s.value)
	if file := p.expandAll(path); holdsKeys(p, s.name, file) {
		a.keyFiles = append(a.keyFiles, filepath.Clean(file))
	}
	switch first, _, _ := strings.Cut(path, "/"); {
	case hasExtension(path, codeExtensions) && !isFolder(path), isProgram(path):
		keepCode(a, p, path)
		return ""
	case placeholder.MatchString(path):
		if !isFilledPath(setting{s.name, path}) {
			return ""
		}
		a.addFlag("--writable", path) // the client fills it in there too
		o.flags, o.granted = append(o.flags, path), append(o.granted, path)
		return path
	case first == "." || first == "..":
	case !filepath.IsAbs(path):
		return ""
	default:
		if path = o.placeToWrite(filepath.Clean(path), about); path == "" {
			return ""
		}
	}
	if a.keys.has("hide", path) {
		a.note("its profile hides what %s names; if it needs that, take the path out of hide", about)
	}
	a.keys.extend("writable", path)
	o.granted = append(o.granted, path)
	return path
}

// holdsKeys reports whether a setting names a file or a folder with keys, or one that the server will put its keys in.
func holdsKeys(p *places, name, path string) bool {
	folder := filepath.Dir(path)
	switch {
	case placeholder.MatchString(path) || !exists(folder) || folder == filepath.Dir(folder):
		return false
	case cli.Within(path, p.store.home) || cli.Within(path, p.store.project()): // the others need that too
		return false
	}
	return keyPlace.MatchString(name) || strings.HasPrefix(filepath.Base(path), ".env")
}

// placeToWrite returns the path, or its folder where a file has to be made, or "".
func (o *opener) placeToWrite(path, about string) string {
	a, p := o.adoptee, o.places
	folder, home := filepath.Dir(path), resolve(p.store.home)
	switch resolved := resolve(path); {
	case p.inStores(resolved) || resolved == p.store.config:
		a.note("%s names a place that holds every server's keys or code, which stays hidden", about)
		return ""
	case a.private && cli.Within(resolved, home):
		a.note("%s names the whole home, in whose place it has a private one; name the folders that it needs, and adopt again", about)
		return ""
	case isFolder(path):
		if cli.Within(resolved, home) {
			a.note("%s names the whole home, where it can change programs that later run with your keys; the usual key files stay hidden", about)
			a.keys.extend("writable", p.store.home) // sealed's rule for it would beat one for a folder above
		}
		return path
	case exists(path) && !isRegular(path):
		return path // a socket or a device
	case a.keys.has("writable", folder) && p.hiderOf(path) == "":
		return folder
	case slices.Contains(o.had, folder) && !p.isShared(folder):
		return folder // the server may have made other files there since
	case exists(path) && hasExtension(path, ".pem .crt .cer"):
		return path // nothing saves a certificate
	case exists(path) && (!hasExtension(path, databaseExtensions) || p.isShared(folder)):
		if p.hasOwnFolder(path) && p.hiderOf(path) == "" {
			return folder
		}
		o.loneFiles = append(o.loneFiles, setting{about, path})
		return path
	case !exists(folder) && !cli.Within(p.store.home, path), folder == filepath.Dir(folder):
		return "" // it is some other kind of name, such as the path of a URL
	case filepath.Ext(path) != "" && exists(folder) && !p.isShared(folder):
		return folder
	}
	if a.private && p.inHome(path) {
		a.note("what %s names does not exist, so the server will make it in its private home; to have it in yours, make it first", about)
		return path
	}
	a.note("it may be unable to make what %s names; make a new folder, name that or a file in it, and adopt again", about)
	return path
}
