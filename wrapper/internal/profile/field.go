package profile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A field is how a key is read, merged, stored and written back. The values that pass between
// these steps have one type for each key, and are never changed.
type field interface {
	// decode checks what was written. No error repeats a value.
	decode(written any) (any, error)
	// combine merges values in the order of their layers. Merging in several steps gives the same.
	combine(values []any) any
	store(p *Profile, value any)
	// encode returns what decode would take, or nil if the profile asks for nothing.
	encode(p *Profile) any
}

// A stored is a field that has one place in a Profile.
type stored[T any] struct {
	read  func(any) (T, error)
	merge func([]T) T
	place func(*Profile) *T
	write func(T) any
}

type (
	text     = stored[string]
	boolean  = stored[bool]
	duration = stored[time.Duration]
	names    = stored[[]string]
	rules    = stored[[]policy.Rule]

	values = map[string]policy.Value
)

func (f stored[T]) decode(written any) (any, error) { return f.read(written) }
func (f stored[T]) combine(list []any) any          { return f.merge(each[T](list)) }
func (f stored[T]) store(p *Profile, value any)     { *f.place(p) = value.(T) }
func (f stored[T]) encode(p *Profile) any           { return f.write(*f.place(p)) }

func each[T any](list []any) []T {
	typed := make([]T, len(list))
	for i, value := range list {
		typed[i] = value.(T)
	}
	return typed
}

// keptDescriptors is the field of keep_fd, which has two places: the numbers, and "all".
type keptDescriptors struct{}

// allDescriptors stands for "all" among the numbers, where it sorts first.
const allDescriptors = -1

func (keptDescriptors) decode(written any) (any, error) { return readDescriptors(written) }
func (keptDescriptors) combine(list []any) any          { return sortedSet(each[[]int](list)) }

func (keptDescriptors) store(p *Profile, value any) {
	p.KeepFD = value.([]int)
	if p.KeepAll = slices.Contains(p.KeepFD, allDescriptors); p.KeepAll {
		p.KeepFD = p.KeepFD[1:]
	}
}

func (keptDescriptors) encode(p *Profile) any {
	if !p.KeepAll {
		return writeList(p.KeepFD)
	}
	if len(p.KeepFD) == 0 {
		return "all"
	}
	list := []any{"all"}
	for _, fd := range p.KeepFD {
		list = append(list, fd)
	}
	return list
}

// The ways to merge. Each returns memory of its own, since layers are shared between profiles.

func last[T any](list []T) T { return list[len(list)-1] }

func concat[T any](lists [][]T) []T { return slices.Concat(lists...) }

func firstOfEach(lists [][]string) []string { return unique(concat(lists)) }

func lastOfEach(lists [][]string) []string {
	list := concat(lists)
	slices.Reverse(list)
	list = unique(list)
	slices.Reverse(list)
	return list
}

func laterInFront(lists [][]string) []string {
	slices.Reverse(lists)
	return firstOfEach(lists)
}

func sortedSet[T cmp.Ordered](lists [][]T) []T {
	list := concat(lists)
	slices.Sort(list)
	return slices.Compact(list)
}

func mergeTables[M ~map[string]V, V any](tables []M) M {
	merged := M{}
	for _, table := range tables {
		maps.Copy(merged, table)
	}
	return merged
}

func mergeContext(list []*policy.Context) *policy.Context {
	merged := new(policy.Context)
	for _, c := range list {
		for key, field := range contextFields(merged) {
			*field = cmp.Or(*contextFields(c)[key], *field)
		}
	}
	return merged
}

func mergeLimit(list []Limit) (m Limit) {
	for _, l := range list {
		m = Limit{cmp.Or(l.Memory, m.Memory), cmp.Or(l.Tasks, m.Tasks), cmp.Or(l.CPU, m.CPU)}
	}
	return m
}

// unique keeps the first of each entry.
func unique(list []string) []string {
	if len(list) < 2 {
		return list
	}
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(entry string) bool {
		again := seen[entry]
		seen[entry] = true
		return again
	})
}
