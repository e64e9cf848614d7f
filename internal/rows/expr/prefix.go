package expr

import (
	"bytes"
	"encoding/hex"
	"slices"
)

// A prefix is what some keys have in common. Its methods evaluate a tree as far as that allows.
type prefix struct {
	text  []byte
	whole bool // there is only one key, and this is it
}

// A partial is what is known of a value. Its literal is the value if whole is
// set. Otherwise the value begins with the literal's text, if it is bytes.
type partial struct {
	*node
	whole  bool
	isTail bool // the value is the key from where text begins in the prefix
}

func beginsWith(text []byte) partial { return partial{node: textLiteral(text)} }

// value returns what is known of n for every key with this prefix on which n does not fail.
func (p prefix) value(n *node) partial {
	switch {
	case n.op == opKey:
		return partial{textLiteral(p.text), p.whole, true}
	case n.isLiteral():
		return partial{node: n, whole: true}
	case n.isColumn():
		return beginsWith(nil)
	}
	args, literals := make([]partial, len(n.args)), make([]*node, len(n.args))
	for i, arg := range n.args {
		args[i] = p.value(arg)
		literals[i] = args[i].node
	}
	open := func(args []partial) int { return slices.IndexFunc(args, func(a partial) bool { return !a.whole }) }
	switch first := open(args); {
	case first < 0:
		if literal, err := evaluate(n.with(literals...)); err == nil {
			return partial{node: literal, whole: true}
		}
	case n.op == opConcat:
		return beginsWith(concatOf(literals[:first+1]...).text)
	case n.calls("cond") && first > 0:
		return args[2-args[0].number]
	case first == 0 && open(args[1:]) < 0:
		return valueOfStart(n.with(literals...), args[0])
	}
	return beginsWith(nil)
}

// valueOfStart returns what is known of n when its arguments are literals, but
// the first is only the start of the real one.
func valueOfStart(n *node, start partial) partial {
	text := start.text
	switch {
	case n.op == opIndex, n.op == opSlice && len(n.args) == 3:
		if literal, err := evaluate(n); err == nil {
			return partial{node: literal, whole: true}
		}
		if low := n.args[1].number; low >= 0 && low < int64(len(text)) {
			return beginsWith(text[low:])
		}
	case n.op == opSlice, n.calls("rest") && n.args[2].number >= 0:
		if literal, err := evaluate(n); err == nil {
			return partial{node: literal, isTail: start.isTail}
		}
	case n.calls("field"):
		separator := n.args[1].text
		rest := valueOfStart(&node{op: opCall, function: lookup("rest"), args: n.args}, start).text
		if field, _, ended := bytes.Cut(rest, separator); ended {
			return partial{node: textLiteral(field), whole: true}
		}
		return beginsWith(rest[:max(0, len(rest)-len(separator)+1)]) // the separator may have begun
	case n.calls("hex", "upper", "lower", "invert"):
		if literal, err := evaluate(n); err == nil {
			return beginsWith(literal.text)
		}
	case n.calls("hasprefix") && (len(text) >= len(n.args[1].text) || !bytes.HasPrefix(n.args[1].text, text)):
		literal, _ := evaluate(n) // it cannot fail
		return partial{node: literal, whole: true}
	case n.calls("unhex"):
		decoded, _ := hex.AppendDecode(nil, text) // all that precedes an odd digit at the end
		return beginsWith(decoded)
	}
	return beginsWith(nil)
}
