package proxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// lookAhead is how much of a packed file is searched before its headers are passed on.
const lookAhead = 1 << 20

var errHoldsValue = errors.New("the packed answer holds a value")

// A packedBody passes on the server's own bytes, each once what it unpacks to has been searched.
type packedBody struct {
	io.ReadCloser
	forms *forms
	late  func() // tells of a value that was found after the headers had gone

	held     bytes.Buffer  // what has been read, and not yet passed on
	input    *bufio.Reader // the unpacker takes from it no more than it needs
	unpacked io.Reader
	recent   []byte // the end of what has been unpacked
	cleared  int    // this much of held may be passed on
	err      error
}

func newPackedBody(body io.ReadCloser, unpack unpacker, f *forms, late func()) *packedBody {
	b := &packedBody{ReadCloser: body, forms: f, late: late, recent: make([]byte, 0, f.longest()+bufferSize)}
	b.input = bufio.NewReaderSize(io.TeeReader(body, &b.held), bufferSize)
	b.unpacked = unpack.lazily(b.input)
	return b
}

// searchStart reads up to lookAhead. If the body may be a stream, it stops where the server has flushed.
func (b *packedBody) searchStart(mayStream bool) {
	const flushMark = "\x00\x00\xff\xff"
	for b.err == nil && b.held.Len() < lookAhead && (!mayStream || !bytes.HasSuffix(b.held.Bytes()[:b.cleared], []byte(flushMark))) {
		b.search()
	}
}

// search takes the next piece. Its buffer is larger than deflate's window, so the unpacker keeps nothing back.
func (b *packedBody) search() {
	kept := copy(b.recent, b.recent[max(len(b.recent)-b.forms.longest(), 0):])
	n, err := b.unpacked.Read(b.recent[kept:cap(b.recent)])
	switch b.recent, b.err = b.recent[:kept+n], err; {
	case !bytes.Equal(b.forms.clean(b.recent), b.recent):
		b.err = errHoldsValue
	case err == io.EOF || err == nil && b.forms.tellingTail(b.recent) == 0:
		b.cleared = b.held.Len() - b.input.Buffered()
	}
}

func (b *packedBody) Read(p []byte) (int, error) {
	for b.cleared == 0 && b.err == nil {
		if b.search(); b.err == errHoldsValue {
			b.late()
		}
	}
	if b.cleared == 0 {
		return 0, b.err
	}
	n, _ := b.held.Read(p[:min(len(p), b.cleared)])
	b.cleared -= n
	return n, nil
}
