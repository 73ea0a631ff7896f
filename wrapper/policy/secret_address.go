package policy

import (
	"slices"
	"strconv"
	"strings"
)

// addressHoldsSecret looks at every URL in value, and at a proxy's address.
func addressHoldsSecret(name, value string) bool {
	// A proxy address needs no scheme: token@host:3128 works.
	if strings.Contains(value, "@") && strings.HasSuffix(upper(name), "_PROXY") {
		return true
	}
	before, after, found := strings.Cut(value, "://")
	for found {
		scheme := upper(lastWord(before))
		before, after, found = strings.Cut(after, "://")
		if hasUserInfo(scheme, before) || hasSecretParameter(before) || isSecretAddress(before) {
			return true
		}
	}
	return false
}

// hasUserInfo judges what follows "://". net/url is no help here: it rejects or misreads the
// unescaped passwords that people really write.
func hasUserInfo(scheme, rest string) bool {
	at := strings.IndexByte(rest, '@')
	if at < 0 || scheme == "FILE" {
		return false
	}
	end := strings.IndexAny(rest[:at], "/?# \t\r\n\"'")
	if end < 0 {
		// A user alone is often a token, except where the protocol logs in by name.
		authority, _, _ := strings.Cut(rest, "/")
		return strings.Contains(authority[:max(at, strings.LastIndexByte(authority, '@'))], ":") || !logsInByName(scheme)
	}
	// Either the authority ends before the @, or that byte is part of a password.
	authority := rest[:end]
	if strings.HasPrefix(authority, "[") {
		_, authority, _ = strings.Cut(authority, "]") // The colons of an IPv6 address start no port.
	}
	host, port, hasPort := strings.Cut(authority, ":")
	if !hasPort {
		return false
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return true
	}
	// A password can start with digits, so app:12/x@db and host:12/x@y are told apart by what is usual.
	switch rest[end] {
	case '#':
		return true
	case '?':
		return !strings.Contains(rest[end:at], "=")
	case '/':
		isWebServer := strings.HasPrefix(scheme, "HTTP") && (host == "" || host == "localhost" || strings.Contains(host, "."))
		return !isWebServer && rest[at-1] != '/' && !isDigest(rest[at+1:]) && !strings.Contains(rest[end:at], "?")
	}
	return false
}

func logsInByName(scheme string) bool {
	return slices.Contains([]string{"SSH", "SFTP", "SCP", "RSYNC", "POSTGRES", "POSTGRESQL", "MYSQL", "MARIADB"}, scheme)
}

// isDigest knows what follows the @ in the name of a container image.
func isDigest(text string) bool {
	return strings.HasPrefix(text, "sha256:") || strings.HasPrefix(text, "sha512:")
}

func hasSecretParameter(url string) bool {
	if end := strings.IndexAny(url, " \t\r\n"); end >= 0 {
		url = url[:end]
	}
	start := strings.IndexAny(url, "?;&#")
	if start < 0 {
		return false
	}
	for pair := range strings.FieldsFuncSeq(url[start:], func(r rune) bool { return strings.ContainsRune("?;&#", r) }) {
		key, value, _ := strings.Cut(pair, "=")
		if value != "" && (guarded(key, secretParameters) != "" || secretName(key, value) != "") {
			return true
		}
	}
	return false
}

// isSecretAddress knows the services at which the path of a URL is all that a sender needs.
func isSecretAddress(url string) bool {
	return strings.Contains(url, "/") &&
		slices.ContainsFunc(secretAddresses(), func(part string) bool { return strings.Contains(url, part) })
}

// holdsBareLogin finds user:password@host without a scheme, as database drivers take it.
func holdsBareLogin(name, value string) bool {
	// A list of locales such as de_DE:de_DE@euro has the same form.
	if !strings.Contains(value, "@") || upper(name) == "LANGUAGE" {
		return false
	}
	for _, network := range [...]string{"@tcp(", "@tcp6(", "@unix("} {
		if before, _, ok := strings.Cut(value, network); ok && strings.Contains(strings.TrimSuffix(before, ":"), ":") {
			return true
		}
	}
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'", r) }) {
		if at := strings.LastIndexByte(word, '@'); at >= 0 && isLogin(word[:at], word[at+1:]) {
			return true
		}
	}
	return false
}

func isLogin(login, host string) bool {
	before, password, _ := strings.Cut(login, ":")
	user := lastWord(before)
	switch {
	case password == "" || host == "" || isDigest(host) || strings.Contains(login, "://"):
		return false
	case strings.EqualFold(user, "jdbc"):
		return strings.Contains(password, "/") // Oracle writes jdbc:oracle:thin:user/password@host.
	case strings.Trim(user, ".") == "" || strings.ContainsAny(before, `/\`) || strings.IndexByte(`/\`, password[0]) >= 0:
		return false // This is a list of folders, or a path on a Windows drive.
	case strings.Contains(before, "@") && strings.ContainsAny(password, "/,"):
		return false // This is a list of remote paths, as scp takes them.
	}
	return guarded(user, addressPrefixes) == ""
}
