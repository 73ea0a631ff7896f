package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io"
)

// IsBlob reports whether a hash is the one that git gives content of this size.
func IsBlob(content io.Reader, size int64, hash []byte) bool {
	digest := sha1.New()
	if len(hash) == sha256.Size {
		digest = sha256.New()
	}
	// Under GODEBUG=fips140=only SHA-1 refuses a write, and Sum would panic.
	if _, err := fmt.Fprintf(digest, "blob %d\x00", size); err != nil {
		return false
	}
	_, err := io.CopyN(digest, content, size)
	return err == nil && bytes.Equal(digest.Sum(nil), hash)
}
