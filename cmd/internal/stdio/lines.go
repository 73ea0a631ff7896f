package stdio

import (
	"bufio"
	"errors"
	"io"
)

// readLines calls each for every line, until the input ends or fails. Of a line over the limit it keeps only the outline.
func readLines(in io.Reader, limit int, each func(line []byte, tooLong bool)) {
	reader := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	var long *outline
	for {
		part, err := reader.ReadSlice('\n')
		if long == nil && len(line)+len(part) > limit+len("\r\n") {
			long = new(outline)
			long.add(line)
			line = nil
		}
		if long != nil {
			long.add(part)
		} else {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case long != nil:
			each(long.text, true)
		default:
			each(line, false)
		}
		if line, long = nil, nil; err != nil {
			return
		}
	}
}

// An outline is a JSON text with its nested objects and arrays emptied. That finds a message's id
// in constant memory, also where it follows the params, as it does from the TypeScript SDK.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

func (o *outline) add(part []byte) {
	const longest = 4096
	for _, b := range part {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.inString, o.escaped = b != '"', b == '\\'
		case b == '"':
			o.inString = true
		case b == '{' || b == '[':
			o.depth++
		case b == '}' || b == ']':
			o.depth--
		}
		if min(before, o.depth) <= 1 && len(o.text) < longest {
			o.text = append(o.text, b)
		}
	}
}
