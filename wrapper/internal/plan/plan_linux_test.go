package plan

import (
	"encoding/json"
	"reflect"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// results calls each method of a Plan that takes no argument.
func results(p *Plan) map[string]any {
	all, v := map[string]any{}, reflect.ValueOf(p)
	for i := range v.NumMethod() {
		if method := v.Method(i); method.Type().NumIn() == 0 {
			all[v.Type().Method(i).Name] = method.Call(nil)[0].Interface()
		}
	}
	return all
}

// scribble zeroes all that can be changed through a value.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		scribble(v.Elem())
	case reflect.Map:
		for _, key := range v.MapKeys() {
			scribble(v.MapIndex(key))
			v.SetMapIndex(key, reflect.Value{})
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() && field.Name != "Err" { // the system's error behind a cause is only ever read
				scribble(v.Field(i))
			}
		}
	default:
		if v.CanSet() {
			v.SetZero()
		}
	}
}

func TestAPlanCannotBeChanged(t *testing.T) {
	dir := t.TempDir()
	fd, err := syscall.Open(dir, syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	m := new(profile.Manifest)
	rules, err := m.Resolve(nil, map[string]any{
		"hide": []string{dir}, "keep_fd": []int{fd}, "ignore_signal": []string{"PIPE"}, "secrets": map[string]any{"A": profile.Source{Env: "B", AsFile: true}},
	})
	if err != nil {
		t.Fatal(err)
	}
	in := Input{
		Set:     source.Set{Manifest: m, Profile: rules, Environ: []string{"PATH=/nowhere", "B=canary"}},
		Request: Request{Argv: []string{"./nonesuch", "word"}}, Way: Way{Here: true, Remote: true},
	}
	held := hold.Held{Paths: map[string]string{"A": "/proc/(child's pid)/fd/100"}, FDs: []int{100}, Extra: []int{101}}
	held.Warnings.Add("a hint", "a warning")
	checked, _ := Check(in)                                             // a machine without the shield refuses it,
	p, _ := Make(checked, source.Placeholders(checked.Sources()), held) // and any for the folder, but with every part decided

	for name, result := range results(p) {
		if name != "Changes" && name != "Moved" && (result == nil || reflect.ValueOf(result).IsZero()) { // those are made anew from the files
			t.Errorf("%s is empty, so a change would not show", name)
		}
	}
	for i, typ := 0, reflect.TypeFor[Plan](); i < typ.NumField(); i++ {
		if typ.Field(i).IsExported() {
			t.Errorf("any package can set %s", typ.Field(i).Name)
		}
	}
	before, _ := json.Marshal(results(p))
	for _, reachable := range []any{results(p), &in, &held} {
		scribble(reflect.ValueOf(reachable))
	}
	if after, _ := json.Marshal(results(p)); string(after) != string(before) {
		t.Errorf("it was %s\nand is %s", before, after)
	}
}
