package redact

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// longestWord is the length of administrator and elasticsearch.
const longestWord = 13

// followers has, for each letter, those that often follow it in English. That is a third of all pairs.
var followers = [26]string{
	"bcdgilmnprstuv", "aeilorsu", "acehiklortu", "aeilorsu", "acdefgilmnopqrstvx", "aefiloru", "aeghilnorsu", "aeiort", "abcdefglmnoprstvz", // a to i
	"", "eis", "aeilostuy", "abeimopsu", "acdefginostuv", "abcdgilmnoprstuvw", "aehiloprtu", "u", "acdegilmnoprstuvy", // j to r
	"acehilmopstuy", "acehilorstuy", "abcdegilmnprst", "aei", "aeio", "p", "i", "ei", // s to z
}

// oddWords are common as default passwords, and are not spelled like English.
const oddWords = "adminadmin anonymous influxdb keycloak mosquitto mypassword nextcloud placeholder postgresql rabbitmq rootpassword sonarqube sqlserver" //nolint:misspell // the broker has two t

// IsWord reports whether text reads like one word, so that it can be expected in ordinary output.
// One pair of its letters may be unusual, as at the seam of localhost.
func IsWord(text string) bool {
	if text == "" || len(text) > longestWord || strings.ContainsFunc(text, func(r rune) bool { return !ascii.IsLetter(r) }) {
		return false
	}
	word := strings.ToLower(text)
	if text[1:] != word[1:] && text != strings.ToUpper(text) {
		return false
	}
	unusual, vowels := 0, 0
	for i := range len(word) {
		if strings.IndexByte("aeiouy", word[i]) >= 0 {
			vowels++
		}
		if i > 0 && strings.IndexByte(followers[word[i-1]-'a'], word[i]) < 0 {
			if unusual++; strings.ContainsAny(word[i-1:i+1], "jqxz") {
				unusual++
			}
		}
	}
	return unusual <= 1 && 4*vowels >= len(word)-1 || slices.Contains(strings.Fields(oddWords), word)
}
