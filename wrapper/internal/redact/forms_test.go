package redact

import "testing"

func TestEscapesOfOtherLanguages(t *testing.T) {
	set := setOf("fake é😀/&'\"~*")
	for _, form := range []string{
		`fake%20%C3%A9%F0%9F%98%80%2F%26%27%22~%2A`,
		`fake%20%c3%a9%f0%9f%98%80%2f%26%27%22~%2a`,
		`fake%20%C3%A9%F0%9F%98%80/%26%27%22~%2A`,
		`fake%20%C3%A9%F0%9F%98%80%2F%26'%22~*`,
		`fake%20%C3%A9%F0%9F%98%80/&'%22~*`,
		`fake+%C3%A9%F0%9F%98%80%2F%26%27%22%7E*`,
		`fake+%C3%A9%F0%9F%98%80%2F%26%27%22%7E%2A`,
		`fake é😀/&'\"~*`,
		`fake é😀\/&'\"~*`,
		`fake é😀/\u0026\u0027\"~*`,
		`fake \u00e9\ud83d\ude00/&'\"~*`,
		`fake \u00e9\ud83d\ude00\/&'\"~*`,
		`fake \u00E9\uD83D\uDE00/\u0026\u0027\u0022~*`,
		`fake é😀/&'"'"'"~*`,
		`fake é😀/&\'"~*`,
		`fake \xc3\xa9\xf0\x9f\x98\x80/&\'"~*`,
		`fake \303\251\360\237\230\200/&\'"~*`,
	} {
		if got := filtered(set, "("+form+")", 99); got != "([redacted:A])" {
			t.Errorf("%s gave %s", form, got)
		}
	}
}
