package proxy

import (
	"net/http"
	"slices"
	"strings"
)

// keepForwarded puts back the headers that a ReverseProxy takes out of a request.
func keepForwarded(in, out http.Header) {
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values := in[name]; values != nil {
			out[name] = values
		}
	}
}

// dropOtherHosts is for a request with a real value, which a gateway would hand to the host that these headers name.
func dropOtherHosts(h http.Header, t target) (why *problem) {
	for name, key := range map[string]string{"X-Forwarded-Host": "", "Forwarded": "host="} {
		fields := strings.FieldsFunc(strings.ToLower(strings.Join(h[name], ",")), func(r rune) bool { return r == ',' || r == ';' })
		if slices.ContainsFunc(fields, func(field string) bool {
			host, named := strings.CutPrefix(strings.ReplaceAll(strings.Join(strings.Fields(field), ""), `"`, ""), key)
			return named && host != t.Authority() && host != t.String()
		}) {
			delete(h, name)
			why = newProblem("name the host that the request goes to", "X-Forwarded-Host or Forwarded was left out, since it could lead the real value to another host")
		}
	}
	return why
}
