package envfile

import (
	"encoding/binary"
	"strings"
	"testing"
)

func TestWhereReadersDisagreeThereIsADoubt(t *testing.T) {
	for _, c := range []struct {
		written, value string
		doubt          *Doubt
	}{
		{"`x #y`", "`x", &backtick},
		{"\"`id`\"", "`id`", &backtick},
		{"$(id)", "$(id)", &dollar},
		{`"pa$word"`, "pa$word", &dollar},
		{"$2y$10$x # note", "$2y$10$x", &dollar},
		{"a$$b", "a$$b", &dollar},
		{"x#y", "x#y", &hash},
		{"x #y", "x", &tightHash},
		{`x\y`, `x\y`, &backslash},
		{`"x\by"`, `x\by`, &otherEscape},
		{`--name="x"`, `--name="x"`, &innerQuote},
		{"/bin:~/bin", "/bin:~/bin", &tilde},
		{"1;", "1;", &statements},
		{"1 C=2", "1 C=2", &statements},
		{"x # note", "x", &comment},
		{"'x' #note", "x", &comment},
		{"${B}$B", "11", &reference},
		{`"x\ny\$z"`, "x\ny$z", &escape},
		{"a&b", "a&b", &operator},
		{"'${B}'", "${B}", &singleQuote},
		{"two words", "two words", nil},
		{"https://me@host:1/a~b?c=d,5$", "https://me@host:1/a~b?c=d,5$", nil},
		{`"it's #1; \d ~ & 5$"`, `it's #1; \d ~ & 5$`, nil},
		{"'`x #y` $z \\ \"'", "`x #y` $z \\ \"", nil},
	} {
		got, err := Parse([]byte("B=1\nA=" + c.written + "\nD=1"))
		if want := (Entry{"A", c.value, 2, c.doubt}); err != nil || got[1] != want || got[2].Doubt != nil {
			t.Errorf("%s: got %+v, %v; want %+v", c.written, got, err, want)
		}
	}
	if got, err := Parse([]byte("# \\\nA=1\n# \\\n\nB=1")); err != nil || got[0].Doubt != &joined || got[1].Doubt != nil {
		t.Errorf("after a comment that ends in a backslash: %+v, %v", got, err)
	}
}

func TestALineThatAShellHasAddedToUTF16IsRefused(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, last := range []string{"B=canary", "B=密码", "# note", "B='x'", ""} {
			file := inUTF16("\ufeffA=1\r\n"+last, order)
			if _, err := Parse([]byte(file)); err != nil {
				t.Fatal(err)
			}
			for _, added := range []string{"C=b\n", "C=bb\n", "C=b\nD=é1\n", "\nCC=b\n", "export C=b\r\n", "# a note.\n", "C=b\n" + inUTF16("D=1\n", order)} {
				if _, err := Parse([]byte(file + added)); err == nil || !strings.HasPrefix(err.Error(), "line 2: text in UTF-8 has been added") {
					t.Errorf("%v: %q and %q: %v", order, last, added, err)
				}
			}
		}
		if _, err := Parse([]byte(inUTF16("\ufeffA=1", order) + "C=bb")); err == nil {
			t.Errorf("%v: a line without its end passes", order)
		}
		for _, value := range []string{"上海", "马上", "好伽", "ਪੰਜਾਬ", "нн", "好😀", "x=上"} {
			for _, end := range []string{"", "\n"} {
				if got, err := Parse([]byte(inUTF16("\ufeffA=1"+value+end, order))); err != nil || got[0].Value != "1"+value {
					t.Errorf("%v: %q: %+v, %v", order, value, got, err)
				}
			}
		}
	}
}
