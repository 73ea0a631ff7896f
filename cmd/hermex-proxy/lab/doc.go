// Package lab holds only tests: those that need hosts to reach. They run in a network namespace of their own, which
// has no link out, with servers of their own and a resolver that knows only the names that they give it.
package lab
