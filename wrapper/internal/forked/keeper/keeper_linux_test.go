package keeper

import (
	"reflect"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
)

// filled returns a Spec with something in every field, whatever fields it has.
func filled(t *testing.T) (spec child.Spec) {
	samples := []any{"/p.", []string{"", ".", "\xff"}, 6, []int{3, 100}, true}
	for field, value := range fieldsOf(&spec) {
		for _, sample := range samples {
			if reflect.TypeOf(sample).AssignableTo(value.Type()) {
				value.Set(reflect.ValueOf(sample))
			}
		}
		if value.IsZero() {
			t.Fatalf("Spec.%s has a type that the protocol cannot carry", field)
		}
	}
	return spec
}

func fieldsOf(spec *child.Spec) map[string]reflect.Value {
	all, v := map[string]reflect.Value{}, reflect.ValueOf(spec).Elem()
	for i := range v.NumField() {
		all[v.Type().Field(i).Name] = v.Field(i)
	}
	return all
}

func TestALaunchArrivesWholeOrNotAtAll(t *testing.T) {
	launch := Launch{Spec: filled(t), Terminal: true}
	data := string(Encode(&launch)[lengthSize:])
	if got, whole := decode(data); !whole || !reflect.DeepEqual(got, launch) {
		t.Errorf("got  %+v, %v\nwant %+v", got, whole, launch)
	}
	for end := range len(data) {
		if _, whole := decode(data[:end]); whole {
			t.Errorf("%q counts as whole", data[:end])
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("a/p\x00b\x00e7\x00.")
	f.Fuzz(func(t *testing.T, data string) {
		if launch, whole := decode(data); whole && launch.Path != "" {
			if again, _ := decode(string(Encode(&launch)[lengthSize:])); again.Path != launch.Path || len(again.Args) != len(launch.Args) {
				t.Errorf("%+v became %+v", launch, again)
			}
		}
	})
}

// The signal handlers in assembly send this many bytes.
func TestMessageSize(t *testing.T) {
	if MessageSize != 20 {
		t.Errorf("a message has %d bytes", MessageSize)
	}
}
