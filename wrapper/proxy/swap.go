package proxy

import (
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// notForKeys are the headers that never get a real value, because servers log, keep or repeat them,
// or route by them. An entry that ends in a dash stands for all that start so.
var notForKeys = []string{
	"Cookie", "Referer", "User-Agent", "Host", "Origin", "From", "Via", "Range", "Accept", "Upgrade", "Link", "Location", "Destination", "Slug",
	"Baggage", "Traceparent", "Tracestate", "Idempotency-Key", "X-Request-Id", "X-Correlation-Id", "X-Host", "X-Original-Url", "X-Rewrite-Url",
	"Accept-", "Access-Control-", "Content-", "If-", "X-Forwarded-", "X-Amz-Meta-", "X-Goog-Meta-", "X-Ms-Meta-", "Sec-Websocket-",
}

func takesKeys(name string) bool {
	return !slices.ContainsFunc(notForKeys, func(entry string) bool {
		return name == entry || strings.HasSuffix(entry, "-") && strings.HasPrefix(name, entry)
	})
}

// swap puts real values in the place of stand-ins, and returns the names of those that it has used.
func swap(header http.Header, secrets []secret) (used []string) {
	replace := func(name, text string) string {
		for _, s := range secrets {
			standIn := s.StandIn
			if last := text[strings.LastIndexAny(text, " :")+1:]; s.Seed != "" && last != standIn && isForKey(name) && standin.IsEarlier(last, s.Seed) {
				standIn = last
			}
			if strings.Contains(text, standIn) {
				text, used = strings.ReplaceAll(text, standIn, string(s.Value)), append(used, s.Name)
			}
		}
		return text
	}
	for name, values := range header {
		if !takesKeys(name) {
			continue
		}
		for i, value := range values {
			values[i] = replace(name, value)
			scheme, encoded, _ := strings.Cut(value, " ")
			if values[i] != value || !strings.EqualFold(scheme, "Basic") {
				continue
			}
			login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
			if err != nil {
				continue
			}
			if swapped := replace(name, string(login)); swapped != string(login) {
				values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(swapped))
			}
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}

// whyNoValue explains a request that got no real value, and that its server has turned away.
func whyNoValue(r *http.Request, secrets []secret) *problem {
	const inHeader = "send it in Authorization, or in the header that the server has for a key"
	for _, s := range secrets {
		has := func(text string) bool { return strings.Contains(text, s.StandIn) }
		if has(r.URL.Path) || has(r.URL.RawQuery) {
			return newProblem(inHeader, "the stand-in of %s is in the address, which never gets the real value", s.Name)
		}
		for _, values := range r.Header {
			if slices.ContainsFunc(values, has) {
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

func isForKey(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"auth", "token", "key", "secret", "passw"}, func(word string) bool { return strings.Contains(name, word) })
}

// hasLogin goes by the names of the headers and the query's parameters.
func hasLogin(r *http.Request) bool {
	for name := range r.Header {
		if name == "Cookie" || takesKeys(name) && isForKey(name) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.URL.Query())), isForKey)
}
