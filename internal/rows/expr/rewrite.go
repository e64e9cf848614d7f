package expr

import (
	"errors"
	"go/token"
	"slices"
	"strings"
)

// The functions here build trees, and shorten them on the way. A shortened tree
// has the same value wherever the long one has any, but may suit more keys.

// After returns the expression that applies first and then e. It fails if that is too long to write.
func (e *Expr) After(first *Expr) (*Expr, error) {
	// Shortening can save much, but takes too long on a result that is far past the limit.
	if strings.Count(e.String(), "key")*len(first.String()) > 16*maxLength {
		return nil, errors.New("the two expressions are too long to write as one")
	}
	composed := rewrite(e.root, func(n *node) *node {
		if n.op == opKey {
			return first.root
		}
		return simplify(n)
	})
	return Compile(composed.String())
}

// rewrite returns a copy of n in which each node, from the leaves up, has gone through change.
func rewrite(n *node, change func(*node) *node) *node {
	if len(n.args) == 0 {
		return change(n)
	}
	return change(n.withEach(func(arg *node) *node { return rewrite(arg, change) }))
}

func callOf(name string, args ...*node) *node {
	f := lookup(name)
	return simplify(&node{op: opCall, typ: f.result, function: f, args: args})
}

// operation returns an integer operation.
func operation(left *node, operator token.Token, right *node) *node {
	return simplify(&node{op: opBinary, typ: intType, operator: operator, args: []*node{left, right}})
}

// logical returns a comparison, or an operation on booleans.
func logical(left *node, operator token.Token, right *node) *node {
	return &node{op: opBinary, typ: boolType, operator: operator, args: []*node{left, right}}
}

// sliceOf returns operand[low:high], or operand[low:] if it is given one bound.
func sliceOf(operand *node, bounds ...*node) *node {
	return simplify(&node{op: opSlice, typ: bytesType, args: append([]*node{operand}, bounds...)})
}

// at returns the node that computes a position or a width from the key's length.
func (a linear) at(length *node) *node {
	if a.perKey == 0 {
		return intLiteral(a.plus)
	}
	return operation(operation(length, token.MUL, intLiteral(a.perKey)), token.ADD, intLiteral(a.plus))
}

// node returns the slice that s is of key.
func (s span) node(key *node) *node {
	length := callOf("len", key)
	args := []*node{key, s.low.at(length), s.high.at(length)}
	switch {
	case s == span{high: keyLength}:
		return key
	case s.high == keyLength:
		args = args[:2]
	}
	return &node{op: opSlice, typ: bytesType, args: args}
}

// opposite returns the name of the function that undoes a lossless one.
func (f *function) opposite() string {
	if layout, ok := strings.CutPrefix(f.name, "to"); ok {
		return "from" + layout
	}
	if layout, ok := strings.CutPrefix(f.name, "from"); ok {
		return "to" + layout
	}
	if name, ok := map[string]string{"hex": "unhex", "itoa": "atoi", "parsedate": "formatdate"}[f.name]; ok {
		return name
	}
	return f.name
}

// storedSize returns the bytes of the integer that f reads or writes, if it is toint32, fromint32 or one of their kin.
func (f *function) storedSize() (int64, bool) {
	if strings.HasPrefix(f.name, "to") {
		f = lookup(f.opposite())
	}
	if !strings.HasPrefix(f.name, "from") {
		return 0, false
	}
	size, ok := f.width(nil)
	return size.plus, ok
}

// simplify shortens a node whose arguments are short already.
func simplify(n *node) *node {
	switch n.op {
	case opConcat:
		return concatOf(n.args...)
	case opSlice:
		return simplifySlice(n)
	case opBinary:
		return simplifyOperation(n)
	case opCall:
		return simplifyCall(n)
	default:
		return n
	}
}

func simplifyCall(n *node) *node {
	inner := n.args[0]
	switch {
	case inner.op == opCall && inner.function.lossless && n.calls(inner.function.opposite()) && slices.EqualFunc(n.args[1:], inner.args[1:], (*node).equals):
		return inner.args[0]
	case n.calls("dropprefix") && partsOf(inner)[0].equals(n.args[1]):
		return concatOf(partsOf(inner)[1:]...)
	case n.calls("field", "rest") && inner.calls("rest") && n.args[1].equals(inner.args[1]):
		if i, j := inner.args[2], n.args[2]; isCount(i) && isCount(j) {
			return n.with(inner.args[0], n.args[1], intLiteral(i.number+j.number))
		}
	}
	return n
}

// isCount reports whether n is a constant that a position in a value could be.
func isCount(n *node) bool { return n.isLiteral() && n.number >= 0 && n.number <= maxValue }

func simplifyOperation(n *node) *node {
	left, right := n.args[0], n.args[1]
	if n.typ != intType || !right.isLiteral() {
		return n
	}
	switch {
	case right.number == 0 && (n.operator == token.ADD || n.operator == token.SUB),
		right.number == 1 && (n.operator == token.MUL || n.operator == token.QUO):
		return left
	case right.number < 0 && -right.number > 0 && n.operator == token.ADD:
		return operation(left, token.SUB, intLiteral(-right.number))
	}
	return n
}

func simplifySlice(n *node) *node {
	operand := n.args[0]
	if s, ok := keySpan(n); ok && !s.low.before(linear{}) && !s.high.before(s.low) {
		for operand.op != opKey {
			operand = operand.args[0]
		}
		return s.node(operand)
	}
	low, high, known := bounds(n)
	if size, ok := width(operand); ok && known && low == (linear{}) && high == size {
		return operand
	}
	if len(n.args) == 2 && n.args[1].equals(intLiteral(0)) {
		return operand
	}
	if operand.op == opConcat && allLiteral(n.args[1:]) {
		return simplifySliceOfParts(n)
	}
	return n
}

// simplifySliceOfParts drops what lies outside a slice with constant bounds.
func simplifySliceOfParts(n *node) *node {
	parts, low, high := n.args[0].args, n.args[1].number, n.args[len(n.args)-1].number
	size, fixed := fixedWidth(parts[0])
	switch {
	case fixed && size <= low && len(n.args) == 2:
		return sliceOf(concatOf(parts[1:]...), intLiteral(low-size))
	case fixed && size <= low:
		return sliceOf(concatOf(parts[1:]...), intLiteral(low-size), intLiteral(high-size))
	case fixed && size >= high && len(n.args) == 3:
		return sliceOf(parts[0], n.args[1:]...)
	}
	return n
}

// concatOf joins values. Neighbouring constants become one, and so do neighbouring slices of the key.
func concatOf(values ...*node) *node {
	var parts []*node
	for _, value := range values {
		for _, next := range partsOf(value) {
			if next.isLiteral() && len(next.text) == 0 {
				continue
			}
			if last := len(parts) - 1; last >= 0 {
				if both := merged(parts[last], next); both != nil {
					parts, next = parts[:last], both
				}
			}
			parts = append(parts, next)
		}
	}
	if len(parts) == 0 {
		return textLiteral(nil)
	}
	return joinParts(parts)
}

// merged returns a + b as one part, or nil.
func merged(a, b *node) *node {
	if a.isLiteral() && b.isLiteral() {
		return textLiteral(slices.Concat(a.text, b.text))
	}
	first, firstOK := keySpan(a)
	second, secondOK := keySpan(b)
	if firstOK && secondOK && first.high == second.low && a.op == opSlice && a.args[0].op == opKey {
		return span{first.low, second.high}.node(a.args[0])
	}
	return nil
}
