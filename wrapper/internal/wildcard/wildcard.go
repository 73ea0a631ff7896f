// Package wildcard matches the names of variables and files. path.Match would give ?, [ and \ a meaning too.
package wildcard

import "strings"

// Match takes * for any run of characters, a leading dot too, and everything else for itself.
// It does not allocate.
func Match[Name string | []byte](pattern string, name Name) bool {
	p, n, afterStar, retry := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, retry = p, n
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case afterStar >= 0:
			retry++
			p, n = afterStar, retry
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
