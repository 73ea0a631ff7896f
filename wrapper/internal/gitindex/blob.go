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
	own := BlobHash(content, size, len(hash))
	return own != nil && bytes.Equal(own, hash)
}

// BlobHash returns nil if it cannot be had.
func BlobHash(content io.Reader, size int64, hashSize int) []byte {
	digest := sha1.New()
	if hashSize == sha256.Size {
		digest = sha256.New()
	}
	// Under GODEBUG=fips140=only SHA-1 refuses a write, and Sum would panic.
	if _, err := fmt.Fprintf(digest, "blob %d\x00", size); err != nil {
		return nil
	}
	if _, err := io.CopyN(digest, content, size); err != nil {
		return nil
	}
	return digest.Sum(nil)
}
