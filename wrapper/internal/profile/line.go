package profile

import (
	"errors"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	textfile "github.com/hermex-dev/hermex/wrapper/internal/text"
)

// withLine adds the line of the key that an error starts with, or of one below it that the error quotes.
func withLine(data []byte, err error) error {
	text, _ := textfile.Decode(data) // it has been read once
	var top map[string]toml.Primitive
	meta, _ := toml.Decode(text, &top)
	e := fault.From(err)
	start, _, _ := strings.Cut(e.Message, ": ")
	var best, below toml.Key
	for _, key := range meta.Keys() {
		place := strings.TrimSuffix(strings.Join(key, "."), ".service")
		above, name := strings.Join(key[:len(key)-1], ".")+": ", strconv.Quote(key[len(key)-1])
		named := strings.HasPrefix(e.Message, place+":") || strings.HasPrefix(e.Message, place+".")
		quoted := (len(key) == 1 && !strings.Contains(e.Message, ": ") || strings.HasPrefix(e.Message, above)) && strings.Contains(e.Message, name)
		if len(key) > len(best) && (named || quoted) {
			best = key
		}
		if below == nil && strings.HasPrefix(place, start+".") {
			below = key
		}
	}
	if best == nil { // the table has no line of its own
		best = below
	}
	// The library tells where a key is only in the error of decoding it.
	for i, name := range best {
		value, position := top[name], toml.ParseError{}
		if top = nil; i < len(best)-1 {
			_ = meta.PrimitiveDecode(value, &top)
		} else if errors.As(meta.PrimitiveDecode(value, new(undecodable)), &position) {
			return e.At("line " + strconv.Itoa(position.Position.Line))
		}
	}
	return err
}

type undecodable struct{}

func (undecodable) UnmarshalTOML(any) error { return errors.ErrUnsupported }
