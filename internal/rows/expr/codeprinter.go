package expr

import (
	"fmt"
	"go/token"
	"strings"
)

// A printer writes trees as expressions that call the helpers of a language.
type printer struct {
	*language
	columns []parameter
	oldKey  *node // if not nil, a tree whose value the variable key holds
}

func (p printer) print(n *node) string {
	switch {
	case n == p.oldKey, n.op == opKey && n != newKey:
		return "key"
	case n == newKey:
		return p.spelled("newKey")
	case n.isLiteral() && n.typ == bytesType:
		return p.bytes(n.text)
	case n.isLiteral() && n.typ == intType:
		return p.integer(n.number)
	case n.isLiteral():
		return p.spelled(n.literalText())
	}
	args := make([]string, len(n.args))
	for i, arg := range n.args {
		args[i] = p.print(arg)
	}
	switch {
	case n.op == opConcat:
		return p.helper("concat", args...)
	case n.op == opSlice && len(args) == 2:
		return p.helper("tail", args...)
	case n.op == opSlice:
		return p.helper("slice", args...)
	case n.op == opIndex:
		return p.helper("byteAt", args...)
	case n.op == opCall:
		return p.call(n, args)
	default:
		return p.operation(n, args)
	}
}

func (p printer) helper(name string, args ...string) string {
	return p.function(name) + "(" + strings.Join(args, ", ") + ")"
}

func (p printer) call(n *node, args []string) string {
	name, column := n.function.name, ""
	if n.isColumn() {
		column = p.columns[n.number].Parameter
	}
	switch {
	case n.calls("len"):
		return fmt.Sprintf(p.length, args[0])
	case n.calls("cond"):
		return fmt.Sprintf(p.choice, args[0], args[1], args[2], p.spelled(n.typ))
	case n.calls("hascol"):
		return fmt.Sprintf(p.isSet, column)
	case n.calls("col") && len(args) == 2:
		return fmt.Sprintf(p.choice, fmt.Sprintf(p.isSet, column), fmt.Sprintf(p.column, column), args[1], p.spelled(n.typ))
	case n.calls("col"):
		return p.helper("present", column, args[0])
	case n.calls("murmur3") && len(args) == 1:
		return p.helper(name, args[0], "0")
	}
	if size, ok := n.function.storedSize(); ok {
		method := map[valueType]string{intType: "toInteger", bytesType: "fromInteger"}[n.typ]
		return p.helper(method, args[0], fmt.Sprint(size), p.spelled(!strings.Contains(name, "uint")))
	}
	return p.helper(name, args...)
}

// operatorHelpers are the operators that need a helper, since a language's own wrap around, grow or round otherwise.
var operatorHelpers = map[token.Token]string{
	token.ADD: "add", token.SUB: "subtract", token.MUL: "multiply", token.QUO: "divide", token.REM: "remainder",
	token.SHL: "shiftLeft", token.SHR: "shiftRight",
}

func (p printer) operation(n *node, args []string) string {
	switch {
	case n.op == opUnary && n.operator == token.SUB:
		return p.helper("subtract", "0", args[0])
	case n.op == opUnary && n.operator == token.XOR:
		return p.spelled("~") + args[0]
	case n.op == opUnary:
		return "(" + p.spelled("!") + args[0] + ")"
	case operatorHelpers[n.operator] != "":
		return p.helper(operatorHelpers[n.operator], args...)
	case n.operator == token.AND_NOT:
		return fmt.Sprintf("(%s & %s%s)", args[0], p.spelled("~"), args[1])
	case n.args[0].typ == bytesType:
		return fmt.Sprintf("(%s %s 0)", p.helper("compare", args...), n.operator)
	default:
		return fmt.Sprintf("(%s %s %s)", args[0], p.spelled(n.operator), args[1])
	}
}
