package profile

import (
	"slices"
	"strconv"
	"strings"
)

// suggest is the hint for a word that is not among the known ones: the nearest, or else the list.
func suggest(word string, known []string, plural string) string {
	const longest = 64 // bounds the quadratic distance
	best, bestDistance := "", max(2, len(word)/2)+1
	for _, candidate := range known {
		if len(word) > longest || len(candidate) > longest {
			continue
		}
		a, b := strings.ToLower(word), strings.ToLower(candidate)
		d := distance(a, b)
		if d == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
			d = 1 // two letters have changed places
		}
		if d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best != "" {
		return "did you mean " + strconv.Quote(best) + "?"
	}
	const shown = 30
	if len(known) > shown {
		known = append(known[:shown:shown], "…")
	}
	return "the " + plural + " are " + strings.Join(known, ", ")
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
