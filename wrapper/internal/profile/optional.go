package profile

import "maps"

// WithoutAbsent returns the profile without those optional secrets whose source is lacking. Their hosts stay in its network, and their files hidden.
func WithoutAbsent(p *Profile, lacks func(name string, s Source) bool) *Profile {
	var absent sources
	for name, s := range p.Secrets {
		if s.Optional && lacks(name, s) {
			absent = mergeTables([]sources{absent, {name: s}})
		}
	}
	if absent == nil {
		return p
	}
	rest := *p
	rest.Secrets, rest.absent = maps.Clone(p.Secrets), absent
	maps.DeleteFunc(rest.Secrets, func(name string, _ Source) bool { return absent[name].Optional })
	return &rest
}

// Declared returns the profile with all its secrets.
func Declared(p *Profile) *Profile {
	if p.absent == nil {
		return p
	}
	whole := *p
	whole.Secrets, whole.absent = mergeTables([]sources{p.Secrets, p.absent}), nil
	return &whole
}
