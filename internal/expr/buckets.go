package expr

import (
	"slices"
)

// Buckets returns the leading byte of each salt bucket, in order, if the
// expression begins with salt. Otherwise it returns nil.
func (e *Expr) Buckets() [][]byte {
	first := partsOf(e.root)[0]
	if !first.calls("salt") {
		return nil
	}
	buckets := make([][]byte, first.args[1].number)
	for i := range buckets {
		buckets[i] = []byte{byte(i)}
	}
	return buckets
}

// partsOf returns the parts of a concatenation, or else n alone.
func partsOf(n *node) []*node {
	if n.op == opConcat {
		return n.args
	}
	return []*node{n}
}

// calls reports whether n is a call of one of the named functions.
func (n *node) calls(names ...string) bool {
	return n.op == opCall && slices.Contains(names, n.function.name)
}
