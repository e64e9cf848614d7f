package expr

import (
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hshift/hshift/cell"
)

// A valueType is the type of a node's result.
type valueType int

const (
	bytesType valueType = iota
	intType
	boolType
)

func (t valueType) String() string {
	return [...]string{"bytes", "an integer", "a boolean"}[t]
}

// An op says what a node does, and so which of its fields count.
type op int

const (
	opKey     op = iota
	opLiteral    // text, or number for an integer or a boolean (0 or 1)
	opConcat     // args: two or more, none of them itself a concatenation
	opSlice      // args: bytes, low and, unless the slice runs to the end, high
	opIndex      // args: bytes, position
	opUnary      // operator; args: the operand
	opBinary     // operator; args: left, right
	opCall       // function, args; if it reads a column, number is its place in Expr.Columns
)

// A node is a well-typed sub-expression. It says what is computed, not how.
type node struct {
	op       op
	typ      valueType
	args     []*node
	text     []byte
	number   int64
	operator token.Token
	function *function
}

func intLiteral(v int64) *node { return &node{op: opLiteral, typ: intType, number: v} }

func textLiteral(text []byte) *node { return &node{op: opLiteral, typ: bytesType, text: text} }

func (n *node) isLiteral() bool { return n.op == opLiteral }

func allLiteral(nodes []*node) bool {
	return !slices.ContainsFunc(nodes, func(n *node) bool { return !n.isLiteral() })
}

// String returns the canonical text of n.
func (n *node) String() string {
	switch n.op {
	case opKey:
		return "key"
	case opLiteral:
		return n.literalText()
	case opConcat:
		return join(n.args, " + ")
	case opSlice:
		high := ""
		if len(n.args) == 3 {
			high = n.args[2].String()
		}
		return n.args[0].operandText(token.HighestPrec) + "[" + n.args[1].String() + ":" + high + "]"
	case opIndex:
		return n.args[0].operandText(token.HighestPrec) + "[" + n.args[1].String() + "]"
	case opUnary:
		operand := n.args[0].operandText(token.UnaryPrec)
		if operand[0] == '-' {
			operand = " " + operand // -- is another operator
		}
		return n.operator.String() + operand
	case opBinary:
		p := n.precedence()
		return n.args[0].operandText(p) + " " + n.operator.String() + " " + n.args[1].operandText(p+1)
	default:
		return n.function.name + "(" + join(n.args, ", ") + ")"
	}
}

func (n *node) literalText() string {
	switch n.typ {
	case bytesType:
		return quote(n.text)
	case intType:
		return strconv.FormatInt(n.number, 10)
	default:
		return strconv.FormatBool(n.number != 0)
	}
}

// operandText returns the text of n, in brackets if it binds less tightly than least.
func (n *node) operandText(least int) string {
	if n.precedence() < least {
		return "(" + n.String() + ")"
	}
	return n.String()
}

func (n *node) precedence() int {
	switch n.op {
	case opConcat:
		return token.ADD.Precedence()
	case opBinary:
		return n.operator.Precedence()
	case opUnary:
		return token.UnaryPrec
	default:
		return token.HighestPrec
	}
}

func join(nodes []*node, separator string) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = n.String()
	}
	return strings.Join(texts, separator)
}

// quote writes bytes as a string literal, with the HBase shell's escapes.
func quote(b []byte) string {
	return `"` + strings.ReplaceAll(cell.Escape(b), `"`, `\"`) + `"`
}

// brief is quote for a value in a message, which must stay short.
func brief(b []byte) string {
	const most = 48
	if len(b) > most {
		return quote(b[:most]) + "..."
	}
	return quote(b)
}

// with returns n with other arguments.
func (n *node) with(args ...*node) *node {
	changed := *n
	changed.args = args
	return &changed
}

// withEach returns n with each argument changed, or nil if change gives that for one.
func (n *node) withEach(change func(*node) *node) *node {
	args := slices.Clone(n.args)
	for i := range args {
		if args[i] = change(args[i]); args[i] == nil {
			return nil
		}
	}
	return n.with(args...)
}

// has reports whether n or any node below it passes the test.
func (n *node) has(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.has(test) })
}

func (n *node) readsKey() bool { return n.has(func(n *node) bool { return n.op == opKey }) }

func (n *node) readsColumns() bool { return n.has((*node).isColumn) }

// isColumn reports whether n is a call whose first argument names a column.
func (n *node) isColumn() bool { return n.calls("col", "hascol") }

// calls reports whether n is a call of one of the named functions.
func (n *node) calls(names ...string) bool {
	return n.op == opCall && slices.Contains(names, n.function.name)
}

func (n *node) equals(other *node) bool { return reflect.DeepEqual(n, other) }

// partsOf returns the parts of a concatenation, or else n alone.
func partsOf(n *node) []*node {
	if n.op == opConcat {
		return n.args
	}
	return []*node{n}
}
