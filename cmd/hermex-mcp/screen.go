package main

import "io"

// A screen turns what a program sends to a terminal into plain lines. It drops escape sequences and
// control characters, however they are divided between writes. What a carriage return would overwrite stays, as a line of its own.
type screen struct {
	to       io.Writer
	state    screenState
	midLine  bool
	returned bool // a carriage return has come since the last text
}

type screenState int

const (
	inText    screenState = iota
	inEscape              // after ESC, up to the final byte
	inControl             // after ESC [, up to the final byte
	inString              // after ESC ] and its kin, up to BEL or ESC \
)

func (s *screen) Write(p []byte) (int, error) {
	plain := make([]byte, 0, len(p))
	for _, b := range p {
		const esc, bell, del = 0x1b, 0x07, 0x7f
		switch {
		case b == esc:
			s.state = inEscape
		case b == '\n': // it also ends a sequence, so that a stray ESC swallows no more than its line
			plain, s.state, s.midLine, s.returned = append(plain, b), inText, false, false
		case s.state == inString && b == bell:
			s.state = inText
		case s.state != inText:
			s.state = s.state.after(b)
		case b == '\r':
			s.returned = s.midLine
		case b < ' ' && b != '\t' || b == del:
		default:
			if s.returned {
				plain = append(plain, '\n')
			}
			plain, s.midLine, s.returned = append(plain, b), true, false
		}
	}
	_, err := s.to.Write(plain)
	return len(p), err
}

// after is the state that follows a byte inside a sequence, as ECMA-48 has it.
func (state screenState) after(b byte) screenState {
	switch {
	case state == inEscape && b == '[':
		return inControl
	case state == inEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		return inString
	case state == inEscape && b >= '0', state == inControl && b >= '@':
		return inText
	}
	return state
}
