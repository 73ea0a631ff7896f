package proxy

import (
	"fmt"
	"net/http"
	"testing"
)

// This asks only which way a request would take. No test could send one to a name without a proxy.
func TestTheCallersExceptionsAreReachedDirectly(t *testing.T) {
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"} {
		t.Setenv(name, "")
	}
	refusal := useProxies(map[string]string{"HTTPS_PROXY": "first.test:1", "ALL_PROXY": "socks5://second.test", "NO_PROXY": "inside.test"})
	if refusal != nil {
		t.Fatal(refusal)
	}
	for address, want := range map[string]string{
		"https://outside.test": "http://first.test:1", "http://outside.test": "socks5://second.test", "https://git.inside.test": "<nil>", "https://127.0.0.2": "<nil>",
	} {
		req, _ := http.NewRequest(http.MethodGet, address, nil)
		if via, err := http.ProxyFromEnvironment(req); fmt.Sprint(via) != want || err != nil {
			t.Errorf("%s: through %v, %v", address, via, err)
		}
	}
}
