// Package ascii has the classes of characters that package unicode would extend to every script.
package ascii

import "strings"

// IsLower is true for a to z.
func IsLower[C byte | rune](c C) bool { return 'a' <= c && c <= 'z' }

// IsUpper is true for A to Z.
func IsUpper[C byte | rune](c C) bool { return 'A' <= c && c <= 'Z' }

// IsDigit is true for 0 to 9.
func IsDigit[C byte | rune](c C) bool { return '0' <= c && c <= '9' }

// IsLetter is true in either case.
func IsLetter[C byte | rune](c C) bool { return IsLower(c) || IsUpper(c) }

// IsAlphanumeric is true for letters and digits.
func IsAlphanumeric[C byte | rune](c C) bool { return IsLetter(c) || IsDigit(c) }

// IsWord is true for those and _.
func IsWord[C byte | rune](c C) bool { return IsAlphanumeric(c) || c == '_' }

// MadeOf reports whether s has only letters, digits and the given punctuation.
func MadeOf(s, punctuation string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !IsAlphanumeric(r) && !strings.ContainsRune(punctuation, r) })
}
