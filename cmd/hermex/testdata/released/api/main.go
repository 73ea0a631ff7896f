// Command api prints what the Go API of a release has and today's lacks, and then fails.
//
// It takes the folders of the two modules. A type counts under the name that a caller writes, wherever it is
// defined. apidiff goes by where it is defined, so it rejects a move behind an alias, and cannot see behind one.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	var lost []string
	release, err := load(os.Args[1], nil)
	if err == nil {
		lost, err = lostSince(release, os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, fact := range lost {
		fmt.Println("no longer holds:", fact)
	}
	if len(lost) > 0 {
		os.Exit(1)
	}
}

func lostSince(release *api, dir string) ([]string, error) {
	today, err := load(dir, release)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(release.facts), func(fact string) bool { return slices.Contains(today.facts, fact) }), nil
}

// load reads the packages that another module can import, for the GOOS and GOARCH of the environment.
func load(dir string, release *api) (*api, error) {
	// With -trimpath, the build cache serves a release although its folder is new.
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles | packages.NeedModule, BuildFlags: []string{"-trimpath"}}
	all, err := packages.Load(config, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range all {
		if p.Name != "main" && len(p.GoFiles) > 0 && !strings.Contains(p.PkgPath+"/", "/internal/") {
			paths = append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, errors.New(dir + " has no public package")
	}
	config.Mode |= packages.NeedTypes
	public, err := packages.Load(config, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(public) > 0 {
		return nil, errors.New(dir + " does not compile")
	}
	return describe(public, release), nil
}
