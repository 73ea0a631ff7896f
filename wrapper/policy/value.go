package policy

import "strings"

// checkValue returns what is wrong with a value that no operator vouched for, or "".
func checkValue(name, value string) string {
	name = upper(name)
	switch {
	case strings.HasPrefix(value, "() {"):
		return "its value is a shell function"
	case holdsCredentials(name, value):
		return "its value holds credentials"
	case name == "TZ" && !safeZone(value),
		(name == "TERM" || isLocaleName(name)) && (strings.ContainsAny(value, `/\%`) || strings.Contains(value, "..")):
		return "its value is a path"
	}
	return ""
}

func isLocaleName(name string) bool {
	return name == "LANG" || name == "LANGUAGE" || strings.HasPrefix(name, "LC_")
}

// safeZone accepts zone names, POSIX rules and the system's own zone files.
func safeZone(zone string) bool {
	zone = strings.TrimPrefix(zone, ":")
	if strings.Contains(zone, "..") {
		return false
	}
	return !strings.HasPrefix(zone, "/") || zone == "/etc/localtime" ||
		strings.HasPrefix(zone, "/usr/share/zoneinfo/") || strings.HasPrefix(zone, "/etc/zoneinfo/")
}

// holdsCredentials looks at every URL in value. The name is in upper case.
func holdsCredentials(name, value string) bool {
	// A proxy address needs no scheme: user:password@host:3128 works.
	if strings.HasSuffix(name, "_PROXY") && strings.Contains(value, "@") {
		return true
	}
	if !strings.Contains(value, "://") {
		return false
	}
	for word := range strings.FieldsSeq(upper(value)) {
		if _, query, ok := strings.Cut(word, "://"); ok && hasSecretParameter(query) {
			return true
		}
		lastAt := len(word) - strings.LastIndexByte(word, '@') // counted from the end, as word shrinks
		for {
			scheme, rest, ok := strings.Cut(word, "://")
			if !ok || len(rest) < lastAt {
				break
			}
			if hasUserInfo(scheme, rest) {
				return true
			}
			word = rest
		}
	}
	return false
}

// hasUserInfo judges what follows "://", given that an @ comes somewhere in it. net/url is no
// help here: it rejects the unescaped passwords that people really write.
func hasUserInfo(scheme, rest string) bool {
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	if user, _, ok := strings.Cut(authority, "@"); ok {
		// A user alone is often a token, except in ssh://git@host.
		return strings.Contains(user, ":") || !strings.HasSuffix(scheme, "SSH")
	}
	// A "port" that is no number is the start of a password that holds a slash.
	_, port, _ := strings.Cut(authority[strings.LastIndexByte(authority, ']')+1:], ":")
	return strings.Trim(port, "0123456789") != ""
}

func hasSecretParameter(url string) bool {
	start := strings.IndexAny(url, "?;")
	if start < 0 {
		return false
	}
	for pair := range strings.FieldsFuncSeq(url[start:], func(r rune) bool { return r == '?' || r == '&' || r == ';' }) {
		if key, _, ok := strings.Cut(pair, "="); ok && guarded(key, secretNames) != "" {
			return true
		}
	}
	return false
}
