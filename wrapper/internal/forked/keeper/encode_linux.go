package keeper

import (
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const (
	lengthSize = 4
	// end closes a launch, so that a supervisor that dies halfway starts nothing.
	end = "."
)

// fields lists what travels to a stage. A test fails for a field of child.Spec that is not here.
func fields(l *Launch) []any {
	return []any{
		&l.Path, &l.Args, &l.Env, &l.Dir, &l.KeepFD, &l.Ignore, &l.Shield, &l.OwnPID, &l.Terminal, (*[]string)(&l.View), &l.Sealed, &l.Signals, &l.Mounter,
		&l.Network, &l.Nested, &l.Joins.Net, &l.Joins.User,
	}
}

// Encode writes a length, then NUL-ended values, each tagged with its field.
func Encode(l *Launch) []byte {
	out := make([]byte, lengthSize)
	for i, field := range fields(l) {
		add := func(text string) { out = append(append(append(out, byte('a'+i)), text...), 0) }
		switch f := field.(type) {
		case *string:
			add(*f)
		case *[]string:
			for _, text := range *f {
				add(text)
			}
		case *int:
			add(raw.Decimal(*f))
		case *[]int:
			for _, n := range *f {
				add(raw.Decimal(n))
			}
		case *bool:
			if *f {
				add("")
			}
		}
	}
	out = append(out, end...)
	length := uint32(len(out) - lengthSize)
	copy(out, unsafe.Slice((*byte)(unsafe.Pointer(&length)), lengthSize))
	return out
}

func decode(data string) (l Launch, whole bool) {
	list := fields(&l)
	for {
		length := 0
		for length < len(data) && data[length] != 0 {
			length++
		}
		if length == 0 || length == len(data) || int(data[0]-'a') >= len(list) {
			return l, data == end
		}
		text := data[1:length]
		n, _ := descriptors.Number(text)
		switch f := list[data[0]-'a'].(type) {
		case *string:
			*f = text
		case *[]string:
			*f = append(*f, text)
		case *int:
			*f = n
		case *[]int:
			*f = append(*f, n)
		case *bool:
			*f = true
		}
		data = data[length+1:]
	}
}
