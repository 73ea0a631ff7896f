package policy

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/bridge"
)

func init() { bridge.TokenPrefix = tokenPrefix }

// tokenPrefix returns the longest issuer's prefix that a value has, and after sk- a version such as api03- too.
func tokenPrefix(value string) (prefix string) {
	for _, format := range *tokenFormats.get() {
		if len(format.prefix) > len(prefix) && strings.HasPrefix(value, format.prefix) {
			prefix = format.prefix
		}
	}
	version, _, more := strings.Cut(value[len(prefix):], "-")
	number := strings.TrimLeft(version, "abcdefghijklmnopqrstuvwxyz")
	if strings.HasPrefix(prefix, "sk-") && more && len(version) <= len("admin01") && number != version && number != "" && strings.Trim(number, "0123456789") == "" {
		return prefix + version + "-"
	}
	return prefix
}
