package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
)

// A function is one entry of the language's library.
type function struct {
	name   string
	params []param
	result valueType
	// build returns the closure of a call: a bytesFunc, an intFunc or a boolFunc.
	build func(r *row, call *node) any
	// width returns the length of a call's result, where that is known. It may be nil.
	width func(call *node) (linear, bool)
	// lossless promises that the result determines the first argument. OneToOne relies on it and on width.
	lossless bool
}

// A param describes an argument.
type param struct {
	name       string
	typ        valueType
	optional   bool
	setsResult bool             // it may have any type, which becomes the call's
	likeResult bool             // it must have the call's type
	allows     func(*node) bool // if not nil, a further condition
	rule       string           // that condition in words
}

var (
	anyBytes  = param{name: "b", typ: bytesType}
	anyInt    = param{name: "n", typ: intType}
	part      = param{name: "part", typ: bytesType}
	number    = param{name: "i", typ: intType}
	separator = literalText("separator", "text in quotes, and not empty", func(b []byte) bool { return len(b) > 0 })
	column    = literalText("column", `"family:qualifier", in quotes`, func(b []byte) bool { return bytes.IndexByte(b, ':') > 0 })
	oneByte   = literalText("fill", `one byte in quotes, such as "0" or "\x00"`, func(b []byte) bool { return len(b) == 1 })
	padding   = []param{anyBytes, literalInt("width", 1, cell.MaxRowLength), oneByte}
)

var functions = slices.Concat([]*function{
	{name: "len", params: []param{anyBytes}, result: intType, build: bytesToInt(length)},
	{name: "field", params: []param{anyBytes, separator, number}, build: buildField},
	{name: "rest", params: []param{anyBytes, separator, number}, build: buildRest},
	{name: "padleft", params: padding, build: bytesToBytes(padLeft), width: paddedWidth},
	{name: "padright", params: padding, build: bytesToBytes(padRight), width: paddedWidth},
	{name: "replace", params: []param{anyBytes, separator.named("old"), anyBytes.named("new")}, build: buildReplace},
	{name: "reverse", params: []param{anyBytes}, build: bytesToBytes(reverse), width: timesInput(1), lossless: true},
	{name: "bitreverse", params: []param{anyBytes}, build: bytesToBytes(bitReverse), width: timesInput(1), lossless: true},
	{name: "reversefields", params: []param{anyBytes, oneByte.named("separator")}, build: bytesToBytes(reverseFields), width: timesInput(1), lossless: true},
	{name: "invert", params: []param{anyBytes}, build: bytesToBytes(invertBytes), width: timesInput(1), lossless: true},
	{name: "dropprefix", params: []param{anyBytes, anyBytes.named("prefix")}, build: buildDropPrefix, width: widthLessPrefix},
	{name: "upper", params: []param{anyBytes}, build: bytesToBytes(switchCase('a', 'z')), width: timesInput(1)},
	{name: "lower", params: []param{anyBytes}, build: bytesToBytes(switchCase('A', 'Z')), width: timesInput(1)},
	{name: "hex", params: []param{anyBytes}, build: bytesToBytes(toHex), width: timesInput(2), lossless: true},
	{name: "unhex", params: []param{anyBytes}, build: bytesToBytes(fromHex)},

	{name: "md5", params: []param{anyBytes}, build: bytesToBytes(md5Sum), width: always(md5.Size)},
	{name: "sha1", params: []param{anyBytes}, build: bytesToBytes(sha1Sum), width: always(sha1.Size)},
	{name: "sha256", params: []param{anyBytes}, build: bytesToBytes(sha256Sum), width: always(sha256.Size)},
	{name: "salt", params: []param{anyBytes, literalInt("buckets", 1, 256)}, build: bytesToBytes(salt), width: always(1)},
	{name: "crc32", params: []param{anyBytes}, result: intType, build: bytesToInt(crc32Sum)},
	{name: "murmur3", params: []param{anyBytes, literalInt("seed", math.MinInt32, math.MaxInt32).orNone()}, result: intType, build: bytesToInt(murmur3Sum)},
	{name: "stringhash", params: []param{anyBytes}, result: intType, build: bytesToInt(stringHash)},
	{name: "byteshash", params: []param{anyBytes}, result: intType, build: bytesToInt(bytesHash)},

	{name: "atoi", params: []param{anyBytes}, result: intType, build: bytesToInt(atoi)},
	{name: "itoa", params: []param{anyInt}, build: intToBytes(itoa), lossless: true},
	{name: "abs", params: []param{anyInt}, result: intType, build: intToInt(abs)},
	{name: "floormod", params: []param{anyInt, anyInt.named("m")}, result: intType, build: buildFloorMod},
	{name: "reversetime", params: []param{anyInt}, result: intType, build: intToInt(reverseTime), lossless: true},
	{name: "parsedate", params: []param{anyBytes, datePattern}, result: intType, build: buildParseDate, lossless: true},
	{name: "formatdate", params: []param{anyInt, datePattern}, build: buildFormatDate, width: patternWidth},

	{name: "col", params: []param{column, anyBytes.named("default").orNone()}, build: buildCol},
	{name: "hascol", params: []param{column}, result: boolType, build: buildHasCol},
	{name: "hasprefix", params: []param{anyBytes, part}, result: boolType, build: predicate(bytes.HasPrefix)},
	{name: "hassuffix", params: []param{anyBytes, part}, result: boolType, build: predicate(bytes.HasSuffix)},
	{name: "contains", params: []param{anyBytes, part}, result: boolType, build: predicate(bytes.Contains)},
	{name: "cond", build: buildCond, width: commonWidth, params: []param{
		{name: "condition", typ: boolType}, {name: "then", setsResult: true}, {name: "else", likeResult: true},
	}},
}, integerFunctions())

// lookup returns the function with the given lower-case name, or nil.
func lookup(name string) *function {
	if i := slices.IndexFunc(functions, func(f *function) bool { return f.name == name }); i >= 0 {
		return functions[i]
	}
	return nil
}

func (f *function) signature() string {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		names[i] = p.name
		if p.optional {
			names[i] = "[" + p.name + "]"
		}
	}
	return f.name + "(" + strings.Join(names, ", ") + ")"
}

func (p param) named(name string) param {
	p.name = name
	return p
}

func (p param) orNone() param {
	p.optional = true
	return p
}

func literalText(name, rule string, allows func([]byte) bool) param {
	return param{name: name, typ: bytesType, rule: rule, allows: func(n *node) bool { return n.isLiteral() && allows(n.text) }}
}

func literalInt(name string, least, most int64) param {
	return param{
		name: name, typ: intType, rule: fmt.Sprintf("a constant from %d to %d", least, most),
		allows: func(n *node) bool { return n.isLiteral() && n.number >= least && n.number <= most },
	}
}

// The adapters below build calls of plain Go functions of the first argument.
// Those get the call's node, to read literal arguments from and to fail with,
// and append their result to dst if it is bytes.

func bytesToBytes(f func(call *node, dst, b []byte) []byte) func(*row, *node) any {
	return func(r *row, call *node) any {
		arg := r.bytes(call.args[0])
		var buf []byte
		return func() []byte {
			buf = f(call, buf[:0], arg())
			return buf
		}
	}
}

func intToBytes(f func(call *node, dst []byte, v int64) []byte) func(*row, *node) any {
	return func(r *row, call *node) any {
		arg := r.int(call.args[0])
		buf := make([]byte, 0, len("-9223372036854775808"))
		return func() []byte { return f(call, buf, arg()) }
	}
}

func bytesToInt(f func(call *node, b []byte) int64) func(*row, *node) any {
	return func(r *row, call *node) any {
		arg := r.bytes(call.args[0])
		return func() int64 { return f(call, arg()) }
	}
}

func intToInt(f func(call *node, v int64) int64) func(*row, *node) any {
	return func(r *row, call *node) any {
		arg := r.int(call.args[0])
		return func() int64 { return f(call, arg()) }
	}
}

func predicate(f func(a, b []byte) bool) func(*row, *node) any {
	return func(r *row, call *node) any {
		a, b := r.bytes(call.args[0]), r.bytes(call.args[1])
		return func() bool { return f(a(), b()) }
	}
}

func buildCol(r *row, call *node) any {
	otherwise := func() []byte {
		if r.lenient {
			panic(absent{})
		}
		call.fail(`the row has no such column; a second argument gives a default, as in col(%s, "")`, call.args[0])
		return nil
	}
	if len(call.args) == 2 {
		otherwise = r.bytes(call.args[1])
	}
	return func() []byte {
		if value := r.columns[call.number]; value != nil {
			return value
		}
		return otherwise()
	}
}

func buildHasCol(r *row, call *node) any {
	return func() bool { return r.columns[call.number] != nil }
}

func buildCond(r *row, call *node) any {
	switch call.typ {
	case bytesType:
		return choose(r, call, r.bytes)
	case intType:
		return choose(r, call, r.int)
	default:
		return choose(r, call, r.bool)
	}
}

func choose[T any](r *row, call *node, build func(*node) func() T) func() T {
	condition, then, otherwise := r.bool(call.args[0]), build(call.args[1]), build(call.args[2])
	return func() T {
		if condition() {
			return then()
		}
		return otherwise()
	}
}
