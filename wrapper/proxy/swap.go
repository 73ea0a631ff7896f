package proxy

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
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
	replace := func(text string) string {
		for _, s := range secrets {
			if strings.Contains(text, s.StandIn) {
				text, used = strings.ReplaceAll(text, s.StandIn, string(s.Value)), append(used, s.Name)
			}
		}
		return text
	}
	for name, values := range header {
		if !takesKeys(name) {
			continue
		}
		for i, value := range values {
			values[i] = replace(value)
			scheme, encoded, _ := strings.Cut(value, " ")
			if values[i] != value || !strings.EqualFold(scheme, "Basic") {
				continue
			}
			login, err := base64.RawStdEncoding.DecodeString(strings.Trim(encoded, " ="))
			if err != nil {
				continue
			}
			if swapped := replace(string(login)); swapped != string(login) {
				values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(swapped))
			}
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}
