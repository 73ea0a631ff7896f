package learn

import "slices"

// minimize returns a part of pool that works, and from which nothing can be taken. It is given
// that all of pool works and that nothing at all does not.
//
// This is delta debugging by bisection: the shortest prefix that works ends in something needed.
// That is kept, and the search goes on among what came before it. So k needed entries among n
// take about k·log2(n) runs, and earlier entries are preferred.
func minimize(pool []grant, works func([]grant) bool) (needed []grant) {
	for enough := false; !enough; {
		fails, passes := 0, len(pool)
		for passes-fails > 1 {
			if middle := (fails + passes) / 2; works(slices.Concat(pool[:middle], needed)) {
				passes = middle
			} else {
				fails = middle
			}
		}
		needed, pool = slices.Insert(needed, 0, pool[passes-1]), pool[:passes-1]
		enough = len(pool) == 0 || works(needed)
	}
	// One entry may have been needed only to make up for another that is gone by now.
	for i := 0; i < len(needed) && len(needed) > 1; i++ {
		if fewer := slices.Delete(slices.Clone(needed), i, i+1); works(fewer) {
			needed, i = fewer, -1
		}
	}
	return needed
}
