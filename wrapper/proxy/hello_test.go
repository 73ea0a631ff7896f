package proxy

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// helloFor returns a real client's, without the header of its record.
func helloFor(name string) []byte {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go tls.Client(theirs, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake() //nolint:errcheck // nobody answers
	record := make([]byte, 16<<10)
	n, _ := ours.Read(record)
	return record[5:n]
}

func inRecord(kind byte, data []byte) []byte {
	return append([]byte{kind, 3, 1, byte(len(data) >> 8), byte(len(data))}, data...)
}

// checkHello takes any bytes. None is lost, and on port 443 nothing that starts as TLS passes without a hello.
func checkHello(t failer, sent []byte) (name string, err error) {
	client := bytes.NewReader(sent)
	start, name, err := readHello(iotest.HalfReader(client), 443)
	if rest, _ := io.ReadAll(client); !bytes.Equal(slices.Concat(start, rest), sent) {
		t.Fatalf("%q has become %q and %q", sent, start, rest)
	}
	const shortestHello = 5 + 4 + 2 + 32
	if err == nil && len(sent) > 2 && mayBeTLS(sent[0]) && sent[1] == 3 && len(start) < shortestHello {
		t.Fatalf("%q passes", sent)
	}
	return name, err
}

func TestTheNameIsFoundHoweverAHelloIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`([a-z]{1,20}\.test)?`).Draw(t, "name")
		var sent []byte
		if rapid.Bool().Draw(t, "a warning first") {
			sent = inRecord(21, []byte{1, 100})
		}
		for rest := helloFor(want); len(rest) > 0; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "length")
			sent, rest = append(sent, inRecord(22, rest[:n])...), rest[n:]
		}
		if name, err := checkHello(t, append(sent, inRecord(23, []byte("early data"))...)); name != want || err != nil {
			t.Fatalf("got %q, %v", name, err)
		}
		if name, err := checkHello(t, sent[:rapid.IntRange(3, len(sent)-1).Draw(t, "cut")]); err == nil {
			t.Fatalf("a part of a hello passes, for %q", name)
		}
		sent[rapid.IntRange(0, 200).Draw(t, "place")] = rapid.Byte().Draw(t, "damage")
		_, _ = checkHello(t, sent)
	})
}

func TestAnotherProtocolPasses(t *testing.T) {
	const mongoDB = "\x16\x03\x00\x00\x01\x00\x00\x00"
	for _, sent := range []string{"", "\x16", "\x16\x00\x00\x00", "SSH-2.0", mongoDB} {
		if _, name, err := readHello(bytes.NewBufferString(sent), 27017); name != "" || err != nil {
			t.Errorf("%q: got %q, %v", sent, name, err)
		}
	}
	if _, err := checkHello(t, []byte(mongoDB)); err == nil {
		t.Errorf("on port 443, the version of SSL 3 passes")
	}
}

func FuzzHello(f *testing.F) {
	f.Add(inRecord(22, helloFor("a.test")))
	f.Fuzz(func(t *testing.T, sent []byte) { _, _ = checkHello(t, sent) })
}
