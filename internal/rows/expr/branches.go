package expr

import (
	"bytes"
	"fmt"
	"go/token"
	"slices"

	"github.com/hshift/hshift/cell"
)

// A choice is an expression that treats the keys with certain prefixes apart, as one that salts a single tenant does.
type choice struct {
	condition       *node
	chosen          []prefix // the keys for which the condition holds
	then, otherwise *node    // the whole expression, with either side in place of the cond
}

// choiceOf finds the first cond among the parts of root that goes by the start of the key.
func choiceOf(root *node) (choice, bool) {
	parts := partsOf(root)
	for i, part := range parts {
		if !part.calls("cond") {
			continue
		}
		with := func(side *node) *node { return concatOf(slices.Concat(parts[:i], []*node{side}, parts[i+1:])...) }
		condition, then, otherwise := part.args[0], part.args[1], part.args[2]
		if condition.op == opUnary {
			condition, then, otherwise = condition.args[0], otherwise, then
		}
		if chosen := prefixesOf(condition); chosen != nil {
			return choice{condition, chosen, with(then), with(otherwise)}, true
		}
	}
	return choice{}, false
}

// prefixesOf returns the keys for which a condition holds, or nil if it asks more than how they begin.
func prefixesOf(n *node) []prefix {
	if n.operator == token.LOR {
		if a, b := prefixesOf(n.args[0]), prefixesOf(n.args[1]); a != nil && b != nil {
			return append(a, b...)
		}
	}
	if len(n.args) != 2 || !n.args[1].isLiteral() || len(n.args[1].text) == 0 {
		return nil
	}
	left, text := n.args[0], n.args[1].text
	switch s, isSpan := fixedSpan(left); {
	case n.calls("hasprefix") && left.op == opKey, n.operator == token.EQL && isSpan && s == span{high: linear{plus: int64(len(text))}}:
		return []prefix{{text: text}}
	case n.operator == token.EQL && left.calls("field") && left.args[0].op == opKey && left.args[2].equals(intLiteral(0)):
		if separator := left.args[1].text; bytes.IndexByte(text, separator[0]) < 0 {
			return []prefix{{text, true}, {text: slices.Concat(text, separator)}}
		}
	}
	return nil
}

// A branch is a range of old keys, and the parts of the new key there.
type branch struct {
	keys  cell.Range
	parts []*node
}

// maxChoices bounds the conds that are taken apart, since each can double the work.
const maxChoices = 6

// branchesOf returns branches that cover keys, in order.
func branchesOf(root *node, keys cell.Range, choices int) (branches []branch) {
	if keys.IsEmpty() {
		return nil
	}
	c, ok := choiceOf(root)
	if !ok || choices == 0 {
		return []branch{{keys, forRanges(root)}}
	}
	var chosen []cell.Range
	for _, p := range c.chosen {
		if chosen = append(chosen, cell.PrefixRange(p.text)); p.whole {
			chosen[len(chosen)-1] = cell.RowRange(p.text)
		}
	}
	var next []byte
	for _, r := range Disjoint(chosen) {
		branches = append(branches, branchesOf(c.otherwise, keys.Intersect(cell.Range{Start: next, Stop: r.Start}), choices-1)...)
		branches = append(branches, branchesOf(c.then, keys.Intersect(r), choices-1)...)
		if next = r.Stop; len(next) == 0 {
			return branches
		}
	}
	return append(branches, branchesOf(c.otherwise, keys.Intersect(cell.Range{Start: next}), choices-1)...)
}

// invertChoice tells the two sides apart by the prefix, which the chosen keys must still show at a fixed place.
func invertChoice(root *node, choices int) (*Inverse, bool) {
	c, ok := choiceOf(root)
	if !ok || choices == 0 || root.readsColumns() {
		return nil, false
	}
	mark, offset := c.mark()
	if mark == nil {
		return nil, false
	}
	then, thenErr := inverseOf(c.then, choices-1)
	if thenErr != nil {
		then, thenErr = invert(c.then, true, c.known()...)
	}
	otherwise, otherwiseErr := inverseOf(c.otherwise, choices-1)
	if thenErr != nil || otherwiseErr != nil {
		return nil, false
	}
	key := fact{value: callOf("cond", mark, then.oldKey, otherwise.oldKey), assumes: slices.Concat(then.Assumes, otherwise.Assumes)}
	if offset > 0 || c.otherwise.op != opKey {
		key.assumes = append(key.assumes, fmt.Sprintf("where %s is false, the new key does not meet %s", c.condition, mark))
	}
	inverse, err := newInverse(key, root)
	return inverse, err == nil
}

// known returns what the condition tells of a chosen key, whose new key need not hold that again.
func (c choice) known() (facts []fact) {
	chosen := slices.DeleteFunc(slices.Clone(c.chosen), func(p prefix) bool { return p.whole && !p.value(c.then).whole })
	if len(chosen) != 1 {
		return nil
	}
	p, key := chosen[0], Identity.root
	facts = append(facts, fact{n: sliceOf(key, intLiteral(0), intLiteral(int64(len(p.text)))), value: textLiteral(p.text)})
	rewrite(c.then, func(n *node) *node {
		if n.calls("rest") && n.args[0].op == opKey {
			first := callOf("field", key, n.args[1], intLiteral(0))
			if v := p.value(first); v.whole {
				facts = append(facts, fact{n: first, value: v.node})
			}
		}
		return n
	})
	return facts
}

// mark returns a condition that the new key of each chosen row meets, and the place at which it looks for the prefix.
func (c choice) mark() (mark *node, offset int64) {
	parts := partsOf(c.then)
	for i := 0; !c.showsPrefix(joinParts(parts[i:])); i++ {
		size, fixed := fixedWidth(parts[i])
		if offset += size; !fixed || size < 0 || i == len(parts)-1 {
			return nil, 0
		}
	}
	rest := sliceOf(newKey, intLiteral(offset))
	for _, p := range c.chosen {
		test := callOf("hasprefix", rest, textLiteral(p.text))
		if p.whole {
			test = logical(rest, token.EQL, textLiteral(p.text))
		}
		if mark != nil {
			test = logical(mark, token.LOR, test)
		}
		mark = test
	}
	if offset == 0 {
		return mark, 0
	}
	guard := logical(callOf("len", newKey), token.GTR, intLiteral(offset))
	if parts[0].calls("salt") {
		first := &node{op: opIndex, typ: intType, args: []*node{newKey, intLiteral(0)}}
		guard = logical(guard, token.LAND, logical(first, token.LSS, parts[0].args[1]))
	}
	return logical(guard, token.LAND, mark), offset
}

// showsPrefix reports whether the value of n is, for each chosen key, like a chosen key again.
func (c choice) showsPrefix(n *node) bool {
	return !slices.ContainsFunc(c.chosen, func(p prefix) bool {
		v := p.value(n)
		return !slices.ContainsFunc(c.chosen, func(q prefix) bool {
			return bytes.HasPrefix(v.text, q.text) && (!q.whole || v.whole && len(v.text) == len(q.text))
		})
	})
}
