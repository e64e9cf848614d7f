package expr

import (
	"bytes"
	"fmt"
	"go/token"
	"strings"

	"github.com/hshift/hshift/cell"
)

// Printed code cannot reason about a tree, as Translate does. So each part of the new
// key is described beforehand, and a short routine in each library follows the parts.

type printedBranch struct {
	Start, Stop string
	Parts       []printedPart
}

// A printedPart has the fields of the libraries' Part, as source text.
type printedPart struct {
	Text string
	// Value and Tail are functions of a prefix of the key that fail if it is too short to tell.
	// They give the part, and the prefix from where the part begins. Either may be null.
	Value, Tail string
	// Width is that of a slice, and Mask is as for maskedSpan. It is 0 for the last part if that runs to the key's end.
	Width int64
	Mask  string
	// Ordered says that the part and those after it sort as the key's tail does.
	Ordered string
	// Choices is a call that lists all values of the part, or none if they are too many.
	Choices string
	Needs   int // as keyBytesNeeded
}

// maxListed bounds the values of a part that are written out one by one.
const maxListed = 1024

func (p printer) branches(root *node) (printed []printedBranch) {
	for _, b := range branchesOf(root, cell.Range{}, maxChoices) {
		out := printedBranch{Start: p.bytes(b.keys.Start), Stop: p.bytes(b.keys.Stop)}
		for parts := withTerminators(b.parts); len(parts) > 0; parts = parts[1:] {
			out.Parts = append(out.Parts, p.part(parts))
		}
		printed = append(printed, out)
	}
	return printed
}

// withTerminators joins each number of varying width with the constant that ends it, so that no value of it begins another.
func withTerminators(parts []*node) (joined []*node) {
	for i, part := range parts {
		if i > 0 && part.isLiteral() && parts[i-1].calls("itoa") {
			joined[len(joined)-1] = concat(parts[i-1], part)
		} else {
			joined = append(joined, part)
		}
	}
	return joined
}

// part describes the first of parts.
func (p printer) part(parts []*node) printedPart {
	n := parts[0]
	function := func(n *node) string {
		if n == nil {
			return p.spelled("null")
		}
		return fmt.Sprintf(p.lambda, p.print(n))
	}
	var tail *node
	var mask []byte
	width := int64(-1)
	if s, flips, ok := maskedSpan(n); ok {
		tail, mask, width = sliceOf(Identity.root, intLiteral(s.low.plus)), flips, s.high.plus-s.low.plus
	} else if n.calls("field") && len(n.args[1].text) == 1 && isCount(n.args[2]) && isTail(n.args[0]) {
		tail = callOf("rest", n.args...)
	} else if isTail(n) {
		if tail = n; len(parts) == 1 {
			width = 0
		}
	}
	bare, fixed := withoutConstants(parts)
	return printedPart{
		Text: n.String(), Value: function(ofPrefix(n)), Tail: function(tail), Width: width, Mask: p.bytes(mask),
		Ordered: p.spelled(fixed && isTail(bare)), Choices: p.choices(n), Needs: keyBytesNeeded(n),
	}
}

// isTail reports whether n is the key from a place on that its start decides.
func isTail(n *node) bool {
	return n.op == opKey || n.op == opSlice && len(n.args) == 2 && isCount(n.args[1]) && isTail(n.args[0]) ||
		n.calls("rest") && isCount(n.args[2]) && isTail(n.args[0])
}

// ofPrefix returns a tree that, given a prefix of the key, fails or has the value of n. It is nil if n needs all of the key, or a column.
func ofPrefix(n *node) *node {
	switch {
	case n.op == opKey, n.isColumn():
		return nil
	case (n.op == opIndex || n.op == opSlice && len(n.args) == 3) && allLiteral(n.args[1:]) && isTail(n.args[0]):
		return n
	case n.calls("field") && isCount(n.args[2]) && isTail(n.args[0]):
		// The field has ended only if there is one more.
		next := callOf("len", callOf("rest", n.args[0], n.args[1], intLiteral(n.args[2].number+1)))
		return callOf("cond", logical(next, token.GEQ, intLiteral(0)), n, textLiteral(nil))
	}
	return n.withEach(ofPrefix)
}

func (p printer) choices(n *node) string {
	values, letters := prefix{}.choices(n, MaxScans), alphabet(n)
	if size, fixed := fixedWidth(n); fixed && len(values) > 1 && len(values) == len(everyValue(n, MaxScans)) {
		return p.helper("words", p.bytes(letters), fmt.Sprint(size))
	}
	var literals []string
	for i, v := range values {
		// Scans must not overlap, or a row would come twice.
		if len(values) > maxListed || i > 0 && bytes.HasPrefix(v.text, values[i-1].text) {
			return p.helper("oneOf")
		}
		literals = append(literals, p.bytes(v.text))
	}
	return p.helper("oneOf", strings.Join(literals, ", "))
}
