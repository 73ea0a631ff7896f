package wrapper

// DoWithoutKeeper makes this process one that supervises by process group alone.
func DoWithoutKeeper() { whyNoKeeper = func(bool) string { return "this is a test" } }

// LookForProxyIn makes a folder the only one beside the executable's own.
func LookForProxyIn(folder string) { proxyFolders = []string{folder} }
