package loop

import "testing"

func TestNext(t *testing.T) {
	const now = 1000
	mark := func(seconds, count uint64) uint64 { return Base + seconds<<CountBits + count }
	for _, c := range []struct {
		name        string
		limit, want uint64
		looping     bool
	}{
		{"the first start", Unlimited, mark(now, 1), false},
		{"the next one", mark(now, 1), mark(now, 2), false},
		{"the last that is let through", mark(now-Patience, Longest-1), mark(now, Longest), false},
		{"one too many", mark(now-Patience, Longest), mark(now, Longest+1), true},
		{"after a pause", mark(now-Patience-1, Longest), mark(now, 1), false},
		{"from another clock", mark(now+1, Longest), mark(now, 1), false},
		{"somebody's own limit", Base - 1, 0, false},
	} {
		if got, looping := Next(c.limit, now); got != c.want || looping != c.looping {
			t.Errorf("%s: %#x, %v", c.name, got, looping)
		}
	}
}
