package expr

import (
	"bytes"
	"cmp"
	"go/token"
	"slices"
)

// Buckets returns the leading byte of each salt bucket, in order, if the
// expression begins with salt. Otherwise it returns nil.
func (e *Expr) Buckets() (buckets [][]byte) {
	if first := partsOf(e.root)[0]; first.calls("salt") {
		for _, bucket := range everyValue(first, 256) {
			buckets = append(buckets, bucket.text)
		}
	}
	return buckets
}

// choices returns, as sorted literals, all the values that n can have for keys
// with this prefix. It returns nil if there may be more than limit.
func (p prefix) choices(n *node, limit int) []*node {
	if v := p.value(n); v.whole {
		return []*node{v.node}
	}
	var values []*node
	switch {
	case n.calls("cond"):
		if then, otherwise := p.choices(n.args[1], limit), p.choices(n.args[2], limit); then != nil && otherwise != nil {
			values = slices.Concat(then, otherwise)
		}
	case n.op != opKey && !n.isColumn():
		values = p.combinations(n, limit)
	}
	if values == nil {
		values = everyValue(n, limit)
	}
	compare := func(a, b *node) int { return cmp.Or(bytes.Compare(a.text, b.text), cmp.Compare(a.number, b.number)) }
	slices.SortFunc(values, compare)
	values = slices.CompactFunc(values, func(a, b *node) bool { return compare(a, b) == 0 })
	if len(values) > limit {
		return nil
	}
	return values
}

// combinations evaluates n on all the choices of its arguments.
func (p prefix) combinations(n *node, limit int) (values []*node) {
	lists := [][]*node{nil}
	for _, arg := range n.args {
		if lists = product(lists, p.choices(arg, limit/len(lists))); lists == nil {
			return nil
		}
	}
	for _, args := range lists {
		if v, err := evaluate(n.with(args...)); err == nil { // no row of the table can be one that fails
			values = append(values, v)
		}
	}
	return values
}

// product returns each list with each item appended.
func product[T any](lists [][]T, items []T) (longer [][]T) {
	for _, list := range lists {
		for _, item := range items {
			longer = append(longer, append(slices.Clip(list), item))
		}
	}
	return longer
}

// everyValue returns all that n can be whatever its input, or nil if that is more than limit values.
func everyValue(n *node, limit int) (values []*node) {
	if n.typ == intType {
		if most, ok := magnitude(n); ok && most < int64(limit) {
			for v := -most; v <= most; v++ {
				if v >= 0 || !nonNegative(n) {
					values = append(values, intLiteral(v))
				}
			}
		}
		return values
	}
	size, fixed := fixedWidth(n)
	if !fixed || size < 0 || size > 16 {
		return nil
	}
	texts, letters := [][]byte{nil}, alphabet(n)
	for range size {
		if len(texts)*len(letters) > limit {
			return nil
		}
		texts = product(texts, letters)
	}
	for _, text := range texts {
		values = append(values, textLiteral(text))
	}
	return values
}

// magnitude returns how far from zero an integer can be, if it is a byte or a remainder.
func magnitude(n *node) (int64, bool) {
	switch {
	case n.op == opIndex:
		return 255, true
	case len(n.args) != 2 || !n.args[1].isLiteral() || n.args[1].number <= 0:
		return 0, false
	case n.operator == token.AND:
		return n.args[1].number, true
	default:
		return n.args[1].number - 1, n.operator == token.REM || n.calls("floormod")
	}
}

// nonNegative reports whether an integer is known never to be below zero.
func nonNegative(n *node) bool {
	switch {
	case n.isLiteral():
		return n.number >= 0
	case n.calls("floormod"):
		return nonNegative(n.args[1])
	case n.operator == token.AND:
		return nonNegative(n.args[0]) || nonNegative(n.args[1])
	case n.operator == token.REM || n.operator == token.SHR:
		return nonNegative(n.args[0])
	default:
		return n.op == opIndex || n.calls("len", "abs", "crc32", "reversetime", "touint8", "touint16", "touint32", "touint64")
	}
}

// alphabet returns the bytes that can occur in the value of n, in order.
func alphabet(n *node) (letters []byte) {
	for c := range 256 {
		if mayHold(n, byte(c)) {
			letters = append(letters, byte(c))
		}
	}
	return letters
}

// mayHold reports whether the byte c can occur in the value of n.
func mayHold(n *node, c byte) bool {
	inAny := func(nodes ...*node) bool {
		return slices.ContainsFunc(nodes, func(n *node) bool { return mayHold(n, c) })
	}
	isDigit := c >= '0' && c <= '9'
	switch {
	case n.isLiteral():
		return bytes.IndexByte(n.text, c) >= 0
	case n.op == opConcat:
		return inAny(n.args...)
	case n.calls("field") && bytes.Equal(n.args[1].text, []byte{c}):
		return false
	case n.op == opSlice, n.calls("field", "rest", "reverse", "reversefields", "dropprefix"):
		return inAny(n.args[0])
	case n.calls("padleft", "padright"):
		return inAny(n.args[0], n.args[2])
	case n.calls("cond"):
		return inAny(n.args[1:]...)
	case n.calls("hex"):
		return isDigit || c >= 'a' && c <= 'f'
	case n.calls("itoa"):
		return isDigit || c == '-' && !nonNegative(n.args[0])
	case n.calls("salt"):
		return int64(c) < n.args[1].number
	default:
		return true
	}
}
