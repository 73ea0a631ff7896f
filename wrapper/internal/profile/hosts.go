package profile

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// secretHosts is what --secret-hosts stands for among the flags. It is no key of a profile: it
// changes a secret that any layer may have declared.
const secretHosts = "secret_hosts"

var hostsFlag = Flag{
	Key: secretHosts, Name: "secret-hosts", Repeats: true, value: hostsFlags,
	Usage: "as `NAME=HOST,HOST`, give the child a stand-in for that secret, which works only at those hosts",
}

func readHosts(value any) ([]string, error) {
	list, err := readFilledList(value, checkHost, "leave it out, if the child may hold the real value and no earlier profile gives the secret hosts")
	for i, host := range list {
		list[i] = strings.ToLower(host)
	}
	return unique(list), err
}

func checkHost(entry string) error { return aboutHost(entry, hostFault(entry)) }

// aboutHost puts the entry in front of its fault, if it has one.
func aboutHost(entry string, err *fault.Error) error {
	if err == nil {
		return nil
	}
	if shown := safeHost(entry); shown != "" {
		err.Message = strconv.Quote(shown) + " " + err.Message
	} else {
		err.Message = "the entry " + err.Message
	}
	return err
}

// safeHost returns as much of a bad entry as cannot be a secret: it may be a URL with a password, or the secret itself.
func safeHost(entry string) string {
	if _, err := netip.ParsePrefix(entry); err == nil || isPlainHost(entry) {
		return entry
	}
	var before, after string
	for _, scheme := range []string{"https://", "http://"} {
		if rest, found := strings.CutPrefix(entry, scheme); found {
			before, entry = scheme, rest
			break
		}
	}
	if i := strings.IndexAny(entry, "/?#"); i >= 0 {
		if strings.Contains(entry[i:], "@") {
			return "" // all before it may be a login
		}
		if entry, after = entry[:i], entry[i:]; len(after) > 1 {
			after = after[:1] + "…"
		}
	}
	if i := strings.LastIndexByte(entry, '@'); i >= 0 {
		before, entry = before+"…@", entry[i+1:]
	}
	if i := strings.LastIndexByte(entry, ':'); i >= 0 && !isPlainHost(entry) {
		port := entry[i+1:]
		if len(port) > len("65535") || strings.Trim(port, "0123456789") != "" {
			port = "…"
		}
		entry, after = entry[:i], ":"+port+after
	}
	if !isPlainHost(entry) {
		return ""
	}
	return before + entry + after
}

// isPlainHost recognises an IP address, and short words in lower case with dots between them.
func isPlainHost(text string) bool {
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return ip.Zone() == ""
	}
	const longestWord = 15
	odd := func(r rune) bool { return !unicode.IsLower(r) && !strings.ContainsRune("0123456789-*, ", r) }
	words := strings.Split(text, ".")
	return text == "localhost" || text == "*" || len(words) > 1 && len(text) <= 64 && !policy.LooksSecret("", text) &&
		!slices.ContainsFunc(words, func(word string) bool { return len(word) > longestWord || strings.ContainsFunc(word, odd) })
}

// hostFault repeats nothing of the entry.
func hostFault(entry string) *fault.Error {
	const forms = "write api.example.com, example.com:8443, *.example.com or an IP address, with [ ] around IPv6"
	if _, err := netip.ParsePrefix(entry); err == nil {
		return fault.New("list each address on its own", "is a range of addresses, not a host")
	}
	if strings.ContainsAny(entry, "/@") {
		return fault.New("give the host alone, without https://, a login and a path", "is a URL, not a host")
	}
	host := entry
	if i := strings.LastIndexByte(entry, ':'); i >= 0 && !strings.HasSuffix(entry, "]") {
		if port, err := strconv.ParseUint(entry[i+1:], 10, 16); err != nil || port == 0 || entry[i+1] == '0' {
			return fault.New(forms, "has no port from 1 to 65535 after its colon")
		}
		host = entry[:i]
	}
	bare := strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
	if ip, err := netip.ParseAddr(bare); err == nil && ip.Zone() == "" && (ip.Is4() && host == bare || ip.Is6() && host == "["+bare+"]") {
		return nil
	}
	domain, wild := strings.CutPrefix(host, "*.")
	switch _, isName := hosts.Name(domain); {
	case host == "*" || wild && !strings.Contains(domain, "."):
		return fault.New("name the domain, as in *.example.com", "would send the secret to anyone")
	case strings.ContainsFunc(host, func(r rune) bool { return r > '~' }):
		return fault.New("write the name as DNS has it, with xn--", "is not ASCII")
	case !isName || strings.HasSuffix(domain, ".") || policy.LooksSecret("", host):
		return fault.New(forms, "is not a host")
	}
	return nil
}

// mergeSecrets lets a later source replace an earlier one, but never lose its hosts: the child would get the real value.
func mergeSecrets(tables []sources) sources {
	merged := sources{}
	for _, table := range tables {
		for name, s := range table {
			if s.Hosts == nil {
				s.Hosts = merged[name].Hosts
			}
			merged[name] = s
		}
	}
	return merged
}

func hostsFlags(words []string) (any, error) {
	lists := map[string][]string{}
	for _, word := range words {
		name, hosts, found := strings.Cut(word, "=")
		if !found {
			return nil, fault.New("write NAME=HOST,HOST, with the name of a secret", "an entry has no =")
		}
		for host := range strings.SplitSeq(hosts, ",") {
			lists[name] = append(lists[name], strings.TrimSpace(host))
		}
	}
	return lists, nil
}

// bindHosts gives the secrets of a merged layer the hosts of the flag, in place of their own.
func (l *layer) bindHosts(written any) error {
	lists, ok := fromGo(written, 0).(map[string]any)
	if !ok {
		return wrongType(written, "a table", "give each secret's name a list of hosts")
	}
	declared, _ := l.values["secrets"].(sources)
	secrets := maps.Clone(declared)
	for _, name := range sortedKeys(lists) {
		s, found := secrets[name]
		if !found {
			return fault.New("declare it with --secret NAME=SOURCE, such as env:NAME, or name the profile that has it", "%s is not among the secrets", fault.Name(name))
		}
		var err error
		if s.Hosts, err = readHosts(lists[name]); err != nil {
			return at(fault.Name(name), err)
		}
		secrets[name] = s
	}
	l.values["secrets"] = secrets
	return nil
}
