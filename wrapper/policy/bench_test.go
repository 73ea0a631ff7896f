package policy

import (
	"fmt"
	"strings"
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

// BenchmarkValue searches the longest value that Linux allows, made of text that each check must stop at.
func BenchmarkValue(b *testing.B) {
	for name, unit := range map[string]string{"path": "/some/folder", "fields": "ab=1 ", "urls": "https://h:1/?ab=1 "} {
		value := strings.Repeat(unit, 128<<10/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(value)))
			for b.Loop() {
				holdsSecret("X", value)
			}
		})
	}
}
