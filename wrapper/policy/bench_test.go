package policy

import (
	"fmt"
	"testing"
)

// BenchmarkDecide grows the variables, the rules, and both at once. Half of the rules are patterns.
func BenchmarkDecide(b *testing.B) {
	for _, grow := range []string{"variables", "rules", "both"} {
		for _, n := range []int{100, 1000, 10000} {
			variables, ruleCount := n, n
			switch grow {
			case "variables":
				ruleCount = 100
			case "rules":
				variables = 100
			}
			var p Profile
			var in Input
			for i := range variables {
				in.Environ = append(in.Environ, fmt.Sprintf("APP%d_NAME=value", i))
			}
			for i := range ruleCount {
				p.Allow = append(p.Allow, Rule{Pattern: fmt.Sprintf([]string{"APP%d_NAME", "APP%d_*"}[i%2], i)})
			}
			b.Run(fmt.Sprintf("%s=%d", grow, n), func(b *testing.B) {
				for b.Loop() {
					Decide(&p, in)
				}
			})
		}
	}
}
