package profile

import (
	"math"
	"reflect"
	"time"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// fromGo turns a value as a Go program writes it into what TOML would have given. A type that has
// no such form stays as it is, and the key's reader refuses it.
func fromGo(value any, depth int) any {
	switch v := value.(type) {
	case nil, string, bool, int64:
		return v
	case time.Duration:
		return v.String()
	case Limit:
		if v == (Limit{}) {
			return map[string]any{}
		}
		return fromGo(writeLimit(v), depth)
	case Source:
		return fromGo(v.write(), depth)
	case policy.Context:
		return fromGo(writeContext(&v), depth)
	}
	switch v := reflect.ValueOf(value); {
	case depth > maxNesting:
	case v.Kind() == reflect.String:
		return v.String()
	case v.Kind() == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return v.Int()
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint())
	case v.CanFloat() && v.Float() == math.Trunc(v.Float()) && math.Abs(v.Float()) < 1<<53: // as encoding/json gives a whole number
		return int64(v.Float())
	case v.CanFloat():
		return v.Float()
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return fromGo(v.Elem().Interface(), depth+1)
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() != reflect.Uint8:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = fromGo(v.Index(i).Interface(), depth+1)
		}
		return list
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		table := make(map[string]any, v.Len())
		for entries := v.MapRange(); entries.Next(); {
			table[entries.Key().String()] = fromGo(entries.Value().Interface(), depth+1)
		}
		return table
	}
	return value
}
