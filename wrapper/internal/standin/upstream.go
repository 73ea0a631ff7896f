package standin

import (
	"net/url"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// DefaultPort is empty for a kind of proxy that the caller may not have.
func DefaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[scheme]
}

// Upstreams turns [Order.Settings] into the variables that net/http reads. It refuses an address
// that net/http would pass over, and so connect directly.
func Upstreams(settings map[string]string) (map[string]string, error) {
	variables := map[string]string{"NO_PROXY": settings["NO_PROXY"]}
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY"} {
		from := name
		if settings[name] == "" {
			from = "ALL_PROXY"
		}
		address := settings[from]
		if address == "" {
			continue
		}
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if u, err := url.Parse(address); err != nil || u.Hostname() == "" || DefaultPort(u.Scheme) == "" {
			return nil, fault.New("write it as http://HOST:PORT, or with https, socks5 or socks5h", "hermex-proxy cannot use the address in %s", from)
		}
		variables[name] = address
	}
	return variables, nil
}
