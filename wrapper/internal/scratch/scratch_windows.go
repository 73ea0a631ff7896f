package scratch

// writable leaves it to the attempt: only that tells, with access control lists.
func writable(string) error { return nil }
