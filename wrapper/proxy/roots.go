package proxy

import (
	"bytes"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// systemBundles are where the distributions keep their roots. The first that can be read counts.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// readRoots returns the certificates that the caller's tools trust, in PEM. The system's are among
// them unless both of OpenSSL's variables name others. They are read before the child can change them.
func readRoots(settings map[string]string) (roots []byte, warnings []problem) {
	seen := map[string]bool{}
	add := func(file string) error {
		text, err := readRegular(file)
		found := false
		// Decoding the system's would be a sixth of the whole launch, and anyone may read all that is in them.
		if slices.Contains(systemBundles, file) && bytes.Contains(text, []byte("-----BEGIN CERTIFICATE-----")) {
			roots = slices.Concat(roots, text, []byte("\n"))
			return err
		}
		// Only certificates are copied, since the child gets them and such a file may hold a key too.
		for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" {
				continue
			}
			if found = true; !seen[string(block.Bytes)] {
				seen[string(block.Bytes)], roots = true, append(roots, pem.EncodeToMemory(block)...)
			}
		}
		if err == nil && !found {
			return errors.New("it has no certificate in PEM")
		}
		return err
	}
	addFolder := func(folder string) error {
		entries, err := os.ReadDir(folder)
		for _, entry := range entries {
			_ = add(filepath.Join(folder, entry.Name())) // such a folder holds other things too
		}
		return err
	}
	done := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		files := []string{settings[name]}
		if name == "SSL_CERT_DIR" {
			files = filepath.SplitList(settings[name])
		}
		for _, file := range files {
			if strings.HasSuffix(name, "_PROXY") || done[file] || file == "" {
				continue
			}
			read := add
			if info, err := os.Stat(file); err == nil && info.IsDir() {
				read = addFolder
			}
			done[file] = true
			if err := read(file); err != nil {
				warnings = append(warnings, *newProblem("correct the variable, or unset it", "the proxy cannot use the certificates that %s names: %v", name, fault.Cause(err)))
			}
		}
	}
	if settings["SSL_CERT_FILE"] == "" || settings["SSL_CERT_DIR"] == "" {
		if !slices.ContainsFunc(systemBundles, func(file string) bool { return done[file] || add(file) == nil }) {
			_ = addFolder("/etc/ssl/certs") // without any root, each request says so
		}
	}
	return roots, warnings
}

func readRegular(file string) ([]byte, error) {
	f, info, err := osfile.OpenRegular(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	const largest = 16 << 20
	text := make([]byte, min(info.Size(), largest))
	n, err := io.ReadFull(f, text)
	return text[:n], err
}
