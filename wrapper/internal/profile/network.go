package profile

import (
	_ "embed" // for the sockets
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

const (
	// nowhere is the entry that [] stands for. It takes back all that come before it.
	nowhere = "none"
	// AllPorts stands for "all" in publish, where it sorts first.
	AllPorts = -1
	// mostEntries bounds each list of network and publish. An entry may take a few sockets.
	mostEntries = 1000
)

// HasNetwork reports whether the child gets a network of its own.
func HasNetwork(p *Profile) bool { return len(p.network) > 0 }

// HasProxy reports whether a launch starts hermex-proxy.
func HasProxy(p *Profile) bool { return HasNetwork(p) || HasHosts(p) }

// Network returns its entries, with the hosts of the secrets. It is nil only without the key.
func Network(p *Profile) []string {
	if !HasNetwork(p) {
		return nil
	}
	list := []string{}
	for _, rule := range p.network {
		if rule.Pattern != nowhere {
			list = append(list, rule.Pattern)
		}
	}
	p = Declared(p)
	for _, name := range SecretNames(p) {
		for _, host := range p.Secrets[name].Hosts {
			if !strings.Contains(host, ":") || strings.HasSuffix(host, "]") {
				host += ":443"
			}
			list = append(list, host)
		}
	}
	return unique(list)
}

// Published returns the ports of publish, sorted.
func Published(p *Profile) []int { return slices.Clone(p.publish) }

func readNetwork(value any) ([]policy.Rule, error) {
	switch list, isList := value.([]any); {
	case value == nowhere || isList && len(list) == 0:
		value = []any{nowhere}
	case !isList:
		return nil, wrongType(value, "a list", `write network = ["example.com"], or network = [] for nowhere`)
	case len(list) > mostEntries:
		return nil, fault.New("cover some with a wildcard, as in *.example.com", "has more than %d entries", mostEntries)
	}
	rules, err := readRules(value, func(entry string) error { return aboutHost(entry, networkFault(entry)) })
	for i := range rules {
		rules[i].Pattern = strings.ToLower(rules[i].Pattern)
	}
	return rules, err
}

// networkFault allows the wide wildcards that a secret's hosts cannot have, and no entry that could never be reached.
func networkFault(entry string) *fault.Error {
	if strings.HasPrefix(entry, "*.") || strings.HasPrefix(entry, "*:") || entry == "*" {
		entry = "*.any.name" + entry[1:]
	}
	if slices.Contains([]string{"all", "any", "on", "off", "yes", "no", "true", "false"}, strings.ToLower(entry)) {
		return fault.New("write * for every public name, or none for nowhere; for a host of that name, add its port", "%q would be taken for a host's name", entry)
	}
	if err := hostFault(entry); err != nil {
		return err
	}
	for _, host := range hosts.Parse([]string{entry}, hosts.HTTPS).Hosts() {
		switch ip, err := netip.ParseAddr(host); {
		case strings.HasSuffix(host, "."+hosts.Localhost), err == nil && ip.IsUnspecified():
			return fault.New("write localhost:PORT for a port of this machine", "means the child's own loopback")
		case err == nil && ip.IsMulticast():
			return fault.New("list each host on its own; only TCP is carried", "is a multicast address")
		case err == nil && hosts.MadeUp().Contains(ip):
			return fault.New("list that host by its name", "lies in %s, from which hermex makes up the child's addresses", hosts.MadeUp())
		}
	}
	return nil
}

func mergeNetworks(lists [][]policy.Rule) (merged []policy.Rule) {
	for _, rule := range concat(lists) {
		if rule.Pattern == nowhere {
			merged = nil
		}
		merged = append(merged, rule)
	}
	return merged
}

func writeNetwork(list []policy.Rule) any {
	if len(list) == 1 && list[0].Pattern == nowhere {
		return []string{}
	}
	return writeRules(list)
}

func readPublished(value any) (ports []int, err error) {
	const hint = `write publish = [3000], or publish = "all"`
	list, isList := value.([]any)
	if value == "all" {
		list = []any{value}
	} else if !isList {
		return nil, wrongType(value, "a list", hint)
	}
	if len(list) > mostEntries {
		return nil, fault.New(hint, "has more than %d entries", mostEntries)
	}
	for _, item := range list {
		switch port, ok := wholeNumber(item); {
		case item == "all":
			ports = append(ports, AllPorts)
		case !ok || port == 0 || port > 65535:
			return nil, fault.New(hint+"; a port has the same number on both sides", "the entry is not a port from 1 to 65535")
		default:
			ports = append(ports, int(port))
		}
	}
	return ports, nil
}

func writePublished(ports []int) any {
	if len(ports) == 0 || ports[0] != AllPorts {
		return writeList(ports)
	}
	if len(ports) == 1 {
		return "all"
	}
	return PortNames(ports)
}

// PortNames spells the ports of publish.
func PortNames(ports []int) (names []string) {
	for _, port := range ports {
		names = append(names, strings.Replace(strconv.Itoa(port), strconv.Itoa(AllPorts), "all", 1))
	}
	return names
}

// commaLists also takes several entries in one word.
func commaLists(words []string) (any, error) {
	list := strings.Split(strings.Join(words, ","), ",")
	for i := range list {
		list[i] = strings.TrimSpace(list[i])
	}
	return list, nil
}

//go:embed builtin/sockets.txt
var sockets string

// socketRules hide the sockets through which the host would resolve or fetch for a child with a network.
func socketRules(p *Profile) (list []paths.Rule) {
	for line := range strings.Lines(sockets) {
		line, _, _ = strings.Cut(line, "#")
		for pattern := range strings.FieldsSeq(line) {
			if !p.Uses("nix") || !strings.HasPrefix(pattern, "/nix/") && !strings.HasPrefix(pattern, "$NIX_") {
				list = append(list, paths.Rule{Pattern: pattern, State: paths.Hidden, Source: "network", BuiltIn: true})
			}
		}
	}
	return list
}
