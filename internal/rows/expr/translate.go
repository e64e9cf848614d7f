package expr

import (
	"bytes"
	"cmp"
	"crypto/subtle"
	"fmt"
	"math/big"
	"slices"

	"github.com/hshift/hshift/cell"
)

// MaxScans is the most scans and gets that replace one scan. Past it, the whole table is read instead.
const MaxScans = 4096

// An Order says how the rows of a Translation come, compared with the order of their old keys.
type Order string

// The orders, from best to worst.
const (
	OrderKept  Order = "kept"  // the scans, one after another, give the old order
	OrderMerge Order = "merge" // each scan is in the old order, so merging them restores it
	OrderLost  Order = "lost"  // only sorting is sure to restore it
)

// A Translation says how to read, from the new table, the rows of a range of old keys.
type Translation struct {
	// Scans are ranges of new keys that do not overlap and miss none of the rows.
	Scans []cell.Range
	// Exact says that they hold no other rows, given what the inverse assumes.
	// Otherwise the reader must decode each key and test it.
	Exact bool
	Order Order
	// FullScan is the reason why Scans is the whole table, or empty.
	FullScan string
}

// Translate returns the scans that replace a scan of old keys.
func (e *Expr) Translate(old cell.Range) Translation {
	t := translate(e.root, old, stepOrFollow)
	if t.Exact = old.IsAll() || len(t.Scans) == 0; t.Exact {
		return t
	}
	// The scans are exact if translating them back leads to no other old keys.
	if inverse, err := e.Inverse(); err == nil {
		back := forRanges(inverse.Expr.root)
		t.Exact = !slices.ContainsFunc(t.Scans, func(scan cell.Range) bool {
			again, _ := follow(back, scan, 1)
			return slices.ContainsFunc(again.Scans, func(r cell.Range) bool { return !covers(old, r) })
		})
	}
	return t
}

// forRanges returns the parts of root, with toint64(key[2:]) read as toint64(key[2:10]), and dropprefix as a slice.
func forRanges(root *node) []*node {
	return partsOf(rewrite(root, func(n *node) *node {
		if n.calls("dropprefix") {
			if size, ok := fixedWidth(n.args[1]); ok && size >= 0 {
				return sliceOf(n.args[0], intLiteral(size))
			}
		}
		if n.op == opCall && n.typ == intType {
			if size, ok := n.function.storedSize(); ok {
				return n.with(sliceOf(n.args[0], intLiteral(0), intLiteral(size)))
			}
		}
		return simplify(n)
	}))
}

// translate is Translate without Exact. It joins what each finds for the branches.
func translate(root *node, old cell.Range, each func(branch) Translation) Translation {
	t := Translation{Order: OrderKept}
	for _, b := range branchesOf(root, old, maxChoices) {
		if t.add(each(b)); t.FullScan != "" {
			return t
		}
	}
	if merged := Disjoint(t.Scans); len(merged) < len(t.Scans) {
		t.Scans, t.Order = merged, OrderLost
	}
	return t
}

// add appends the scans for later old keys.
func (t *Translation) add(later Translation) {
	if t.Scans = append(t.Scans, later.Scans...); t.Order == OrderKept || later.Order == OrderLost {
		t.Order = later.Order
	}
	if later.FullScan != "" {
		*t = later
	} else if len(t.Scans) > MaxScans {
		*t = wholeTable(fmt.Sprintf("the range would take more than %d scans", MaxScans))
	}
}

func wholeTable(reason string) Translation {
	return Translation{Scans: []cell.Range{{}}, Order: OrderLost, FullScan: reason}
}

func stepOrFollow(b branch) Translation {
	t, open := follow(b.parts, b.keys, MaxScans)
	if t.FullScan != "" {
		if stepped, ok := stepThrough(b.parts, b.keys, keyBytesNeeded(open)); ok {
			return stepped
		}
	}
	return t
}

// follow builds new keys from left to right for as long as the old range tells
// how they go on, and branches at each part that has few values, such as a salt.
// It also returns the first part that the range does not fix.
func follow(parts []*node, old cell.Range, limit int) (t Translation, open *node) {
	p, heads := commonPrefix(old), [][]byte{nil}
	scans := func(order Order, scan func(head []byte) cell.Range) Translation {
		if order == OrderKept && len(heads) > 1 {
			order = OrderMerge
		}
		t := Translation{Order: order}
		for _, head := range heads {
			t.Scans = append(t.Scans, scan(head))
		}
		return t
	}
	for i, part := range parts {
		v := p.value(part)
		values := []*node{v.node}
		if !v.whole {
			open = cmp.Or(open, part)
			if bounds, order, ok := boundsOf(parts[i:], old); bounds.IsEmpty() {
				return Translation{Order: OrderKept}, open
			} else if ok {
				return scans(order, func(head []byte) cell.Range { return withHead(bounds, head) }), open
			}
			values = p.choices(part, limit/len(heads))
		}
		if values == nil || len(heads[0])+len(values[0].text) > cell.MaxRowLength {
			if t.Scans == nil {
				t = wholeTable(fmt.Sprintf("the range does not fix %s, and trying all its values would take more than %d scans", part, MaxScans))
			}
			return t, open
		}
		heads = extended(heads, values)
		// Branches are worth their scans only if something narrows them down.
		if v.whole && (part.readsKey() || len(t.Scans) == len(heads)) {
			t = scans(OrderLost, cell.PrefixRange)
		}
	}
	return scans(OrderKept, cell.RowRange), open
}

// extended returns each head followed by each value.
func extended(heads [][]byte, values []*node) (longer [][]byte) {
	for _, head := range heads {
		for _, value := range values {
			longer = append(longer, slices.Concat(head, value.text))
		}
	}
	return longer
}

// boundsOf returns the range in which the concatenation of parts lies for the
// old keys, and its order. It fails unless the first part tells something.
func boundsOf(parts []*node, old cell.Range) (bounds cell.Range, order Order, ok bool) {
	p, first := commonPrefix(old), parts[0]
	v := p.value(first)
	bounds, order = cell.PrefixRange(v.text), OrderLost
	if bare, fixed := withoutConstants(parts); fixed && p.value(bare).isTail {
		order = OrderKept
	}
	if v.isTail {
		tail := tails(old, len(p.text)-len(v.text))
		bounds.Start = tail.Start
		if len(parts) == 1 { // more parts could carry a short key past the stop
			bounds.Stop = tail.Stop
		}
	} else if within, ok := boundsOfSlice(first, old); ok {
		bounds = within
	}
	return bounds, order, !bounds.IsAll() || order == OrderKept
}

// withoutConstants joins parts without the constants before the last, and reports whether those stood at fixed places.
// If what is left is the rest of the key, the parts sort as that does.
func withoutConstants(parts []*node) (bare *node, fixed bool) {
	last := len(parts) - 1
	before := slices.DeleteFunc(slices.Clone(parts[:last]), (*node).isLiteral)
	_, fixed = fixedWidth(concatOf(before...))
	return concatOf(append(before, parts[last])...), fixed
}

// boundsOfSlice is boundsOf for a slice of the key that begins within the
// range's prefix, and for one that is turned upside down.
func boundsOfSlice(n *node, old cell.Range) (cell.Range, bool) {
	s, mask, ok := maskedSpan(n)
	if !ok || s.low.plus > int64(len(commonPrefix(old).text)) {
		return cell.Range{}, false
	}
	least, greatest, ok := headBounds(tails(old, int(s.low.plus)), int(s.high.plus-s.low.plus))
	if mask != nil {
		if ok = ok && bytes.Compare(least, mask) <= 0; bytes.Compare(greatest, mask) > 0 {
			copy(greatest, mask)
		}
		subtle.XORBytes(least, least, mask)
		subtle.XORBytes(greatest, greatest, mask)
		least, greatest = greatest, least
	}
	if !ok {
		return cell.Range{Start: []byte{0}, Stop: []byte{0}}, true
	}
	return cell.Range{Start: bytes.TrimRight(least, "\x00"), Stop: cell.PrefixRange(greatest).Stop}, true
}

// maskedSpan is fixedSpan, also for a slice that is inverted or a reversed timestamp.
// Such a value is the mask less the slice, and fails for a slice above the mask.
func maskedSpan(n *node) (s span, mask []byte, ok bool) {
	first := byte(0xFF)
	switch {
	case n.calls("invert"):
		s, ok = fixedSpan(n.args[0])
	case n.calls("fromint64") && n.args[0].calls("reversetime") && n.args[0].args[0].calls("toint64"):
		s, ok = fixedSpan(n.args[0].args[0].args[0])
		first = 0x7F
	default:
		s, ok = fixedSpan(n)
		return s, nil, ok
	}
	if ok {
		mask = append([]byte{first}, bytes.Repeat([]byte{0xFF}, int(s.high.plus-s.low.plus-1))...)
	}
	return s, mask, ok
}

// fixedSpan returns the part of the key that n is, if that is not empty and its bounds are constants.
func fixedSpan(n *node) (span, bool) {
	s, ok := keySpan(n)
	return s, ok && s.low.perKey == 0 && s.high.perKey == 0 && s.low.plus >= 0 && s.low.plus < s.high.plus && s.high.plus <= cell.MaxRowLength
}

// keyBytesNeeded returns a length that a key must have for n not to fail.
func keyBytesNeeded(n *node) (length int) {
	if n == nil || n.calls("cond", "col") {
		return 0
	}
	if s, ok := fixedSpan(n); ok {
		return int(s.high.plus)
	}
	for _, arg := range n.args {
		length = max(length, keyBytesNeeded(arg))
	}
	return length
}

// stepThrough translates a range piece by piece, one for each value of the
// keys' first bytes. That suits a short run of a counter whose bits are reversed.
func stepThrough(parts []*node, old cell.Range, length int) (t Translation, ok bool) {
	if length == 0 {
		return t, false
	}
	t.Order = OrderKept
	head, last, ok := headBounds(old, length)
	if steps := new(big.Int).SetBytes(last); steps.Sub(steps, new(big.Int).SetBytes(head)).Cmp(big.NewInt(MaxScans)) >= 0 {
		return t, false
	}
	for ok {
		keys := cell.PrefixRange(head)
		piece, _ := follow(parts, old.Intersect(keys), MaxScans)
		if t.add(piece); t.FullScan != "" {
			return t, false
		}
		ok = !bytes.Equal(head, last)
		head, _, _ = headBounds(cell.Range{Start: keys.Stop}, length)
	}
	return t, true
}
