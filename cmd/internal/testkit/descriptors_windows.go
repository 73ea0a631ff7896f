package testkit

// hideInherited has nothing to do, since a child on Windows gets only the handles that are named for it.
func hideInherited() error { return nil }
