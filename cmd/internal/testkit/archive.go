package testkit

import (
	"archive/zip"
	"io"
	"strings"
)

// Zip returns an archive of files, which are given by their names.
func Zip(files map[string]string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, content := range files {
		file, _ := archive.Create(name) // nothing fails in memory
		_, _ = io.WriteString(file, content)
	}
	archive.Close()
	return out.String()
}

// Wheel is the content of tiny-1.0-py3-none-any.whl. Its module tiny prints "imported".
func Wheel() string {
	return Zip(map[string]string{
		"tiny.py":                     "print('imported')",
		"tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
		"tiny-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.0.dist-info/RECORD":   "",
	})
}
