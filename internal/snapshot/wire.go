package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/storage"
)

// magic begins the protobufs that HBase keeps in small files of their own.
const magic = "PBUF"

// maxFileSize bounds every file that this package reads whole. It is four
// times what HBase allows a manifest by default.
const maxFileSize = 256 << 20

// A message is an encoded protobuf. Its getters return zero values for what is
// absent or broken, and the first error is kept for it and all its children.
type message struct {
	data []byte
	err  *error
}

// A field is one field of a message.
type field struct {
	number  protowire.Number
	typ     protowire.Type
	integer uint64
	bytes   []byte
	raw     []byte // the whole field, with its tag
}

// decode runs parse over a message, and returns the first error that it met.
func decode[T any](data []byte, parse func(message) T) (T, error) {
	var err error
	value := parse(message{data, &err})
	if err != nil {
		var zero T
		return zero, err
	}
	return value, nil
}

// decodeMagic is decode for a message that follows the magic.
func decodeMagic[T any](data []byte, parse func(message) T) (T, error) {
	data, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok {
		var zero T
		return zero, corrupt("it does not begin with %s", magic)
	}
	return decode(data, parse)
}

// readFile reads a small file and parses it, naming the file in any error.
func readFile[T any](ctx context.Context, p storage.Path, parse func([]byte) (T, error)) (value T, err error) {
	data, err := p.ReadFile(ctx, maxFileSize)
	if err != nil {
		return value, err
	}
	if value, err = parse(data); err != nil {
		return value, fmt.Errorf("%s is damaged: %w; copy it again", p, err)
	}
	return value, nil
}

func corrupt(format string, args ...any) error {
	return fault.Newf(fault.ErrCorrupt, format, args...)
}

// check records err, if it is the first.
func (m message) check(err error) {
	if err != nil && *m.err == nil {
		*m.err = corrupt("%v", err)
	}
}

// fields yields every field, until an error is recorded.
func (m message) fields() iter.Seq[field] {
	return func(yield func(field) bool) {
		for data := m.data; len(data) > 0 && *m.err == nil; {
			number, typ, n := protowire.ConsumeField(data)
			if n < 0 {
				m.check(corrupt("a protobuf field is malformed or cut short"))
				return
			}
			f := field{number: number, typ: typ, raw: data[:n]}
			_, _, tag := protowire.ConsumeTag(data)
			switch typ {
			case protowire.VarintType:
				f.integer, _ = protowire.ConsumeVarint(data[tag:])
			case protowire.BytesType:
				f.bytes, _ = protowire.ConsumeBytes(data[tag:])
			}
			if !yield(f) {
				return
			}
			data = data[n:]
		}
	}
}

// repeated yields the fields of one number, which must be of the given type.
func (m message) repeated(number protowire.Number, typ protowire.Type) iter.Seq[field] {
	return func(yield func(field) bool) {
		for f := range m.fields() {
			if f.number != number {
				continue
			}
			if f.typ != typ {
				m.check(corrupt("protobuf field %d has the wrong type", number))
			} else if !yield(f) {
				return
			}
		}
	}
}

func (m message) last(number protowire.Number, typ protowire.Type) (last field) {
	for last = range m.repeated(number, typ) {
	}
	return last
}

func (m message) has(number protowire.Number) bool {
	for f := range m.fields() {
		if f.number == number {
			return true
		}
	}
	return false
}

// require records an error unless the field is there.
func (m message) require(number protowire.Number, what string) {
	if !m.has(number) {
		m.check(corrupt("%s is missing", what))
	}
}

func (m message) int(number protowire.Number) int64 {
	return int64(m.last(number, protowire.VarintType).integer)
}

// bytes returns nil for an empty field too, so that equal values look alike.
func (m message) bytes(number protowire.Number) []byte {
	return append([]byte(nil), m.child(number).data...)
}

func (m message) string(number protowire.Number) string {
	return string(m.child(number).data)
}

func (m message) child(number protowire.Number) message {
	return message{m.last(number, protowire.BytesType).bytes, m.err}
}

// children parses each message of a repeated field.
func children[T any](m message, number protowire.Number, parse func(message) T) (values []T) {
	for f := range m.repeated(number, protowire.BytesType) {
		values = append(values, parse(message{f.bytes, m.err}))
	}
	return values
}

// A builder is a protobuf being encoded.
type builder []byte

func (b builder) int(number protowire.Number, v int64) builder {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), uint64(v))
}

func (b builder) bool(number protowire.Number, v bool) builder {
	return b.int(number, int64(protowire.EncodeBool(v)))
}

func (b builder) bytes(number protowire.Number, v []byte) builder {
	return protowire.AppendBytes(protowire.AppendTag(b, number, protowire.BytesType), v)
}

func (b builder) string(number protowire.Number, v string) builder {
	return b.bytes(number, []byte(v))
}
