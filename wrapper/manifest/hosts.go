package manifest

import (
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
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
	hosts, err := readFilledList(value, checkHost, "leave it out, if the child may hold the real value")
	for i, host := range hosts {
		hosts[i] = strings.ToLower(host)
	}
	return unique(hosts), err
}

// checkHost repeats nothing: the entry may be an address with a password, or the secret itself.
func checkHost(entry string) error {
	const forms = "write api.example.com, example.com:8443, *.example.com or an IP address, with [ ] around IPv6"
	host := entry
	if i := strings.LastIndexByte(entry, ':'); i >= 0 && !strings.HasSuffix(entry, "]") && !strings.Contains(entry, "/") {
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
	labels := strings.Split(domain, ".")
	switch {
	case strings.ContainsAny(entry, "/@"):
		return fault.New("give the host alone, without https:// and a path", "is an address, not a host")
	case host == "*" || wild && len(labels) < 2:
		return fault.New("name the domain, as in *.example.com", "would send the secret to anyone")
	case strings.ContainsFunc(host, func(r rune) bool { return r > '~' }):
		return fault.New("write the name as DNS has it, with xn--", "is not ASCII")
	case len(domain) > 253 || slices.ContainsFunc(labels, isNoLabel) || strings.Trim(last(labels), "0123456789") == "" || policy.LooksSecret("", host):
		return fault.New(forms, "is not a host")
	}
	return nil
}

func isNoLabel(label string) bool {
	return label == "" || len(label) > 63 || strings.ContainsFunc(label, func(r rune) bool { return !isWord(r) && r != '-' })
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
	lists, ok := entries(fromGo(written, 0))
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
