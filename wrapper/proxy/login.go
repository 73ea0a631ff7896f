package proxy

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// whyNoValue explains a request that got no real value, and that its server has turned away.
func whyNoValue(r *http.Request, secrets []secret) *problem {
	const inHeader = "send it in Authorization, or in the header that the server has for a key"
	for _, s := range secrets {
		has := func(text string) bool { return strings.Contains(text, s.StandIn) }
		if has(r.URL.Path) || has(r.URL.RawQuery) {
			return newProblem(inHeader, "the stand-in of %s is in the address, which never gets the real value", s.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Header)) {
			if slices.ContainsFunc(r.Header[name], has) {
				return newProblem(inHeader, "the stand-in of %s is in a cookie or another header that never gets the real value", s.Name)
			}
		}
	}
	if hasLogin(r) {
		return newProblem("a stand-in is new at each launch, so take it from the variable and not from a saved copy, and send it in a header",
			"a login was sent, but not this launch's stand-in for this host")
	}
	return newProblem("git always asks once without; any other client has to send the variable's value in a header", "no login was sent")
}

// hasLogin goes by the names of the headers and the query's parameters.
func hasLogin(r *http.Request) bool {
	forKey := func(name string) bool {
		name = strings.ToLower(name)
		return slices.ContainsFunc([]string{"auth", "token", "key", "secret", "passw"}, func(word string) bool { return strings.Contains(name, word) })
	}
	for name := range r.Header {
		if name == "Cookie" || takesKeys(name) && forKey(name) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.URL.Query())), forKey)
}
