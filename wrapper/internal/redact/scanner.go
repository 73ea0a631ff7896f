package redact

// span is a part of the stream that is to be masked.
type span struct {
	start, end int64
	secret     int
}

// scanner finds the spans of a stream. It follows the stream twice: as it is, and with wrapped
// lines joined, since the place where base64 is wrapped depends on what came before the secret.
type scanner struct {
	*automaton
	filter        filter
	plain, joined state
	wraps         wraps
	end           int64  // This many bytes have been scanned.
	spans         []span // They are in order, and none lies inside another.
}

// scan reads buf[from:]. What comes before from is the latest part of the stream, for isWrap.
func (s *scanner) scan(buf []byte, from int) {
	cr, lf := nextWrap(buf, from, '\r'), nextWrap(buf, from, '\n')
	for {
		wrap := min(cr, lf)
		s.scanUnwrapped(buf[from:wrap])
		s.wraps = s.wraps.since(s.wraps.back(s.end, s.depth(s.joined)))
		if wrap == len(buf) {
			return
		}
		s.wraps = append(s.wraps, s.end)
		s.end++
		s.plain = s.step(s.plain, buf[wrap])
		s.markPlain()
		if from = wrap + 1; wrap == cr {
			cr = nextWrap(buf, from, '\r')
		} else {
			lf = nextWrap(buf, from, '\n')
		}
	}
}

// scanUnwrapped gives each byte at most once to the filter and once to the automaton.
func (s *scanner) scanUnwrapped(p []byte) {
	base, candidate := s.end, -1
	for i := 0; i < len(p); i++ {
		if start := i - max(s.depth(s.plain), s.depth(s.joined)); start > candidate {
			if candidate = s.filter.next(p, start); candidate >= i {
				i = candidate
				s.restart()
			}
		}
		s.end = base + int64(i) + 1
		if s.plain == s.joined {
			s.plain = s.step(s.plain, p[i])
			s.joined = s.plain
		} else {
			s.plain, s.joined = s.step(s.plain, p[i]), s.step(s.joined, p[i])
		}
		s.markPlain()
		if m := s.at(s.joined).match; m != root {
			s.mark(span{s.wraps.back(s.end, s.depth(m)), s.end, s.secret(m)})
		}
	}
}

// restart is the one moment at which no node is in use, so it is when a large automaton is dropped.
func (s *scanner) restart() {
	s.plain, s.joined = root, root
	if len(s.labels) > maxNodes {
		s.automaton = newAutomaton(s.forms)
	}
}

func (s *scanner) markPlain() {
	if m := s.at(s.plain).match; m != root {
		s.mark(span{s.end - int64(s.depth(m)), s.end, s.secret(m)})
	}
}

// mark adds a span, in place of those that it covers.
func (s *scanner) mark(next span) {
	for len(s.spans) > 0 {
		last := s.spans[len(s.spans)-1]
		if last.start <= next.start && last.end >= next.end {
			return
		}
		if last.start < next.start && (last.end <= next.start || last.secret != next.secret) {
			break
		}
		next.start, next.end = min(next.start, last.start), max(next.end, last.end)
		s.spans = s.spans[:len(s.spans)-1]
	}
	s.spans = append(s.spans, next)
}

// openTail is the end of the stream that more bytes could turn into a form.
func (s *scanner) openTail() span { return s.tail(s.at(s.plain).open, s.at(s.joined).open) }

// longTail is the part of the open tail that gives away too much to be shown.
func (s *scanner) longTail() span { return s.tail(s.at(s.plain).long, s.at(s.joined).long) }

func (s *scanner) tail(plain, joined state) span {
	tail := span{s.end, s.end, 0}
	if plain != root {
		tail = span{s.end - int64(s.depth(plain)), s.end, s.secret(plain)}
	}
	if start := s.wraps.back(s.end, s.depth(joined)); start < tail.start {
		tail = span{start, s.end, s.secret(joined)}
	}
	return tail
}
