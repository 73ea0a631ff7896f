package stdio

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func TestALongLineKeepsItsID(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune(`{}[]"\,:aé`+"\n")), 0, 40, -1)
	rapid.Check(t, func(t *rapid.T) {
		id := text.Draw(t, "id")
		nested := map[string]any{"id": text.Draw(t, "decoy"), "list": rapid.SliceOf(text).Draw(t, "list")}
		line, _ := json.Marshal(map[string]any{"a": nested, "id": id, "z": nested})
		var got []string
		readLines(strings.NewReader(string(line)+"\n1"), 10, func(line []byte, tooLong bool) {
			var answer struct{ ID any }
			_ = json.Unmarshal(new(Conn).refusal(line, 1, ""), &answer)
			got = append(got, fmt.Sprint(answer.ID, " ", tooLong))
		})
		if len(got) != 2 || got[0] != id+" true" || got[1] != "<nil> false" {
			t.Fatalf("%q", got)
		}
	})
}

func TestRequestsPastTheLimitAreRefused(t *testing.T) {
	in, send := io.Pipe()
	answers, out := io.Pipe()
	defer send.Close()
	c := New(in, out)
	go func() {
		for id := range maxCalls + 1 {
			fmt.Fprintf(send, `{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id)
		}
	}()
	for range maxCalls {
		if _, err := c.Read(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if line, _ := bufio.NewReader(answers).ReadString('\n'); !strings.Contains(line, "too many requests") || !strings.Contains(line, fmt.Sprint(`"id":`, maxCalls)) {
		t.Error(line)
	}
}

// Whatever comes first, a later request is served, all output is JSON, and nothing stays owed.
func FuzzSession(f *testing.F) {
	for _, seed := range []string{"hello", "[1,{}]", "[]", `{"jsonrpc":"2.0","id":1,"result":{}}`, `[{"jsonrpc":"2.0","id":1,"method":"a"},{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, junk string) {
		if strings.Contains(junk, "the last") {
			t.Skip("it could take the last request's id")
		}
		var out bytes.Buffer
		c := New(strings.NewReader(junk+"\n"+`{"jsonrpc":"2.0","id":"the last","method":"ping"}`), &out)
		for {
			message, err := c.Read(t.Context())
			if err != nil {
				break
			}
			if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
				_ = c.Write(t.Context(), &jsonrpc.Response{ID: request.ID, Result: []byte("{}")})
			}
		}
		c.Flush(time.Minute)
		for line := range bytes.Lines(out.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("%s", line)
			}
		}
		if !strings.Contains(out.String(), `"id":"the last","result"`) || c.out.owed != (cost{}) {
			t.Errorf("%+v owed after %s", c.out.owed, &out)
		}
	})
}
