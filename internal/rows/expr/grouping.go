package expr

import (
	"bytes"
	"slices"
)

// PrefixLength returns the length of the prefix that two new keys share just if
// their old keys share the first n bytes. It reports false if it knows of none.
func (e *Expr) PrefixLength(n int) (int, bool) {
	end := linear{plus: int64(n)}
	var head []*node
	var length int64
	for _, part := range partsOf(e.root) {
		if s, ok := keySpan(part); ok && s.low.perKey == 0 && s.low.before(end) && end.before(s.high) {
			// Only the start of this part counts, so none that follows can.
			part = &node{op: opSlice, typ: bytesType, args: []*node{Identity.root, intLiteral(s.low.plus), intLiteral(end.plus)}}
			width, _ := fixedWidth(part)
			return int(length + width), reveals(append(head, part), end)
		}
		width, fixed := fixedWidth(part)
		if !fixed || !readsOnly(part, func(n *node) bool { s, ok := keySpan(n); return ok && s.high.perKey == 0 && !end.before(s.high) }) {
			break
		}
		if head, length = append(head, part), length+width; reveals(head, end) {
			return int(length), true
		}
	}
	return 0, false
}

// reveals reports whether parts of fixed widths determine the key up to end.
func reveals(parts []*node, end linear) bool {
	var spans []span
	for _, part := range parts {
		spans = revealed(part, spans)
	}
	return !longestChain(spans).end.before(end)
}

// KeepsFirstField reports whether two new keys agree up to the first delimiter just if their old keys do.
func (e *Expr) KeepsFirstField(delimiter []byte) bool {
	parts := partsOf(e.root)
	if len(delimiter) != 1 || parts[len(parts)-1].op != opKey {
		return e.IsIdentity()
	}
	isField := func(n *node) bool {
		return n.calls("field") && n.args[0].op == opKey && bytes.Equal(n.args[1].text, delimiter) && n.args[2].isLiteral() && n.args[2].number == 0
	}
	for _, part := range parts[:len(parts)-1] {
		if _, fixed := fixedWidth(part); !fixed || mayHold(part, delimiter[0]) || !readsOnly(part, isField) {
			return false
		}
	}
	return true
}

// readsOnly reports whether n depends on the row only through nodes that pass the test.
func readsOnly(n *node, allowed func(*node) bool) bool {
	if allowed(n) {
		return true
	}
	return n.op != opKey && !n.isColumn() && !slices.ContainsFunc(n.args, func(arg *node) bool { return !readsOnly(arg, allowed) })
}
