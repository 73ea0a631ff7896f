package main

import (
	"fmt"
	"go/types"
	"iter"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// An api is a list of facts that a caller may rely on, written so that a compatible change only adds some.
type api struct {
	module string
	facts  []string
	names  map[*types.TypeName]string // what each of the module's types is called in the facts
}

// describe takes the release's name for a type that has several, so that a new alias changes no fact.
func describe(public []*packages.Package, release *api) *api {
	a := &api{module: public[0].Module.Path + "/", names: map[*types.TypeName]string{}}
	objects := map[string]types.Object{}
	for _, p := range public {
		a.add("package %s", p.PkgPath)
		for _, name := range p.Types.Scope().Names() {
			if o := p.Types.Scope().Lookup(name); o.Exported() {
				objects[a.fullName(o)] = o
			}
		}
	}
	names := slices.Sorted(maps.Keys(objects))
	var released []string
	if release != nil {
		released = slices.Sorted(maps.Values(release.names))
	}
	for _, name := range slices.Concat(released, names) {
		if o, isType := objects[name].(*types.TypeName); isType {
			if t, ok := types.Unalias(o.Type()).(*types.Named); ok && a.isOwn(t) && t.TypeArgs() == nil && a.names[t.Obj()] == "" {
				a.names[t.Obj()] = name
			}
		}
	}
	for o, name := range maps.Clone(a.names) {
		a.addType(name, o.Type().(*types.Named))
	}
	for _, name := range names {
		switch o := objects[name].(type) {
		case *types.Const:
			a.add("const %s %s = %s", name, a.text(o.Type()), o.Val().ExactString())
		case *types.Var:
			a.add("var %s %s", name, a.text(o.Type()))
		case *types.Func:
			a.add("func %s %s", name, a.text(o.Type()))
		case *types.TypeName:
			a.add("name %s is %s", name, a.text(o.Type()))
		}
	}
	slices.Sort(a.facts)
	return a
}

func (a *api) add(format string, args ...any) {
	a.facts = append(a.facts, fmt.Sprintf(format, args...))
}

func (a *api) fullName(o types.Object) string {
	if o.Pkg() == nil {
		return o.Name()
	}
	return strings.TrimPrefix(o.Pkg().Path(), a.module) + "." + o.Name()
}

func (a *api) isOwn(t *types.Named) bool {
	return t.Obj().Pkg() != nil && strings.HasPrefix(t.Obj().Pkg().Path()+"/", a.module)
}

func (a *api) addType(name string, t *types.Named) {
	shape := "struct"
	switch u := t.Underlying().(type) {
	case *types.Struct:
		a.addFields(name, t)
	case *types.Interface:
		// A caller can implement it only if all of its methods are exported. Then it cannot gain one.
		if shape = "interface"; !slices.ContainsFunc(slices.Collect(u.Methods()), func(m *types.Func) bool { return !m.Exported() }) {
			shape = a.text(u)
		}
	default:
		shape = a.text(u)
	}
	a.add("type %s%s %s", name, a.parameters(t.TypeParams()), shape)
	if types.Comparable(t) {
		a.add("type %s is comparable", name)
	}
	for receiver, of := range map[string]types.Type{name: t, "(*" + name + ")": types.NewPointer(t)} {
		for m := range types.NewMethodSet(of).Methods() {
			if m.Obj().Exported() {
				a.add("method %s.%s %s", receiver, m.Obj().Name(), a.text(m.Type()))
			}
		}
	}
}

// addFields tells promoted fields from the struct's own, since a literal can name only the latter.
func (a *api) addFields(name string, t types.Type) {
	seen := map[*types.Struct]bool{}
	var walk func(types.Type)
	walk = func(part types.Type) {
		if p, ok := types.Unalias(part).(*types.Pointer); ok {
			part = p.Elem()
		}
		s, ok := part.Underlying().(*types.Struct)
		if !ok || seen[s] {
			return
		}
		seen[s] = true
		for f := range s.Fields() {
			if found, index, _ := types.LookupFieldOrMethod(t, true, f.Pkg(), f.Name()); f.Exported() && found == f {
				a.add("field %s.%s %s", name, f.Name(), a.text(f.Type()))
				if len(index) == 1 {
					a.add("field %s.%s is not promoted", name, f.Name())
				}
			}
			if f.Embedded() {
				walk(f.Type())
			}
		}
	}
	walk(t)
}

// text writes a type without its aliases and the names of its parameters.
func (a *api) text(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if a.isOwn(t) && a.names[t.Obj()] == "" {
			// It has no public name, but a caller can hold one and use its members.
			a.names[t.Obj()] = a.fullName(t.Obj())
			a.addType(a.fullName(t.Obj()), t.Origin())
		}
		name, own := a.names[t.Obj()]
		if !own {
			name = a.fullName(t.Obj())
		}
		if t.TypeArgs() != nil {
			name += "[" + list(t.TypeArgs().Types(), a.text) + "]"
		}
		return name
	case *types.Basic:
		return types.Typ[t.Kind()].Name() // byte is uint8
	case *types.Pointer:
		return "*" + a.text(t.Elem())
	case *types.Slice:
		return "[]" + a.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), a.text(t.Elem()))
	case *types.Map:
		return "map[" + a.text(t.Key()) + "]" + a.text(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + a.text(t.Elem())
	case *types.Signature:
		of := func(v *types.Var) string { return a.text(v.Type()) }
		arguments := list(t.Params().Variables(), of)
		if t.Variadic() {
			arguments += "..."
		}
		return "func" + a.parameters(t.TypeParams()) + "(" + arguments + ") (" + list(t.Results().Variables(), of) + ")"
	case *types.Struct:
		return "struct{" + list(t.Fields(), func(f *types.Var) string { return f.Name() + " " + a.text(f.Type()) }) + "}"
	case *types.Interface:
		if t.IsMethodSet() {
			return "interface{" + list(t.Methods(), func(m *types.Func) string { return m.Name() + " " + a.text(m.Type()) }) + "}"
		}
	}
	return types.Unalias(t).String() // a type parameter, or a constraint
}

func (a *api) parameters(all *types.TypeParamList) string {
	if all.Len() == 0 {
		return ""
	}
	return "[" + list(all.TypeParams(), func(p *types.TypeParam) string { return p.String() + " " + a.text(p.Constraint()) }) + "]"
}

func list[T any](items iter.Seq[T], text func(T) string) string {
	var texts []string
	for item := range items {
		texts = append(texts, text(item))
	}
	return strings.Join(texts, ", ")
}
