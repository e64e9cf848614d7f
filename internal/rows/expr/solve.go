package expr

import (
	"fmt"
	"go/token"
	"slices"
)

// newKey stands for the result of the expression that is being inverted. It is
// evaluated and printed like any key, and told from the old key by its address.
var newKey = &node{op: opKey, typ: bytesType}

// A fact says that n, a tree over the old key, equals value, a tree over newKey.
type fact struct {
	n, value *node
	assumes  []string
}

// then returns a fact that follows from f, given any further assumptions.
func (f fact) then(n, value *node, assumes ...string) fact {
	return fact{n, value, slices.Concat(f.assumes, assumes)}
}

// A solver takes the steps that the proof in onetoone.go takes, and keeps a
// formula for each. It also knows separators and padding, and may make assumptions.
type solver struct {
	mayAssume bool
	tooLong   bool    // some formula outgrew an expression
	spans     []fact  // about parts of the key
	fields    []fact  // about calls of field and rest
	deadEnds  []*node // what reads the key and cannot be undone
}

// solve records all that follows from f. It returns f.n with the parts that
// read columns replaced by their values, so that it can be computed without a row.
func (s *solver) solve(f fact) *node {
	if template := s.descend(f); template != nil {
		return template
	}
	if _, ok := keySpan(f.n); ok {
		s.spans = append(s.spans, f)
	} else if f.n.readsKey() {
		s.deadEnds = append(s.deadEnds, f.n)
	}
	if f.n.readsColumns() {
		return f.value
	}
	if f.n.calls("field", "rest") && f.n.args[2].isLiteral() {
		s.fields = append(s.fields, f)
	}
	return f.n
}

// descend solves for the arguments of f.n. It returns nil if they do not follow from its value.
func (s *solver) descend(f fact) *node {
	if len(f.value.String()) > maxLength { // formulas can double at each step
		s.tooLong = true
		return nil
	}
	if f.n.op == opConcat {
		return s.split(f)
	}
	inner, ok := undo(f)
	if !ok || !s.mayAssume && len(inner.assumes) > 0 {
		return nil
	}
	args := slices.Clone(f.n.args)
	args[slices.Index(args, inner.n)] = s.solve(inner)
	return f.n.with(args...)
}

// undo returns the fact about the one argument of f.n that is not a constant.
func undo(f fact) (fact, bool) {
	n, v := f.n, f.value
	if n.op == opBinary {
		return undoOperation(f)
	}
	if n.op != opUnary && n.op != opCall {
		return f, false
	}
	arg := n.args[0]
	switch {
	case n.op == opUnary:
		return f.then(arg, n.with(v)), true
	case n.function.lossless:
		return f.then(arg, callOf(n.function.opposite(), append([]*node{v}, n.args[1:]...)...)), true
	case n.calls("dropprefix"):
		size, fixed := fixedWidth(n.args[1])
		if prefix := fromRest(n.args[1], arg, size, v); fixed && prefix != nil {
			return f.then(arg, concatOf(prefix, v)), true
		}
	case n.calls("padleft", "padright"):
		return undoPadding(f), true
	case n.calls("unhex"):
		return f.then(arg, callOf("hex", v), fmt.Sprintf("%s is in lower case", arg)), true
	case n.calls("replace") && len(n.args[2].text) == 1:
		return f.then(arg, n.with(v, n.args[2], n.args[1]), lacks(arg, n.args[2])...), true
	case n.calls("atoi"):
		if size, ok := fixedWidth(arg); ok {
			digits := callOf("padleft", callOf("itoa", v), intLiteral(size), textLiteral([]byte("0")))
			return f.then(arg, digits, fmt.Sprintf("%s has no sign", arg)), true
		}
		return f.then(arg, callOf("itoa", v), plainNumber(arg)), true
	}
	return f, false
}

// fromRest returns n as a tree over rest, which is whole without its first bytes. It returns nil if n needs more than that.
func fromRest(n, whole *node, dropped int64, rest *node) *node {
	switch {
	case n.op == opSlice && n.args[0].equals(whole) && allLiteral(n.args[1:]) && n.args[1].number >= dropped:
		var bounds []*node
		for _, bound := range n.args[1:] {
			bounds = append(bounds, intLiteral(bound.number-dropped))
		}
		return sliceOf(rest, bounds...)
	case n.op == opKey, n.isColumn():
		return nil
	}
	return n.withEach(func(arg *node) *node { return fromRest(arg, whole, dropped, rest) })
}

func plainNumber(n *node) string {
	return fmt.Sprintf("%s is a 64-bit decimal number with no sign or leading zeros", n)
}

// lacks returns the assumption that a separator does not begin within n, unless that is certain.
func lacks(n, separator *node) []string {
	switch {
	case !mayHold(n, separator.text[0]):
		return nil
	case len(separator.text) == 1:
		return []string{fmt.Sprintf("%s holds no %s", n, separator)}
	default:
		return []string{fmt.Sprintf("%s holds no %s and does not end in a part of it", n, separator)}
	}
}

func undoOperation(f fact) (fact, bool) {
	operator, arg, constant := f.n.operator, f.n.args[0], f.n.args[1]
	swapped := arg.isLiteral()
	if swapped {
		arg, constant = constant, arg
	}
	back, ok := map[token.Token]token.Token{
		token.ADD: token.SUB, token.SUB: token.ADD, token.XOR: token.XOR, token.MUL: token.QUO,
	}[operator]
	switch {
	case !ok || !constant.isLiteral() || operator == token.MUL && constant.number == 0:
		return f, false
	case swapped && operator == token.SUB:
		return f.then(arg, operation(constant, token.SUB, f.value)), true
	default:
		return f.then(arg, operation(f.value, back, constant)), true
	}
}

func undoPadding(f fact) fact {
	arg, fill := f.n.args[0], f.n.args[2]
	if f.n.calls("padright") {
		return f.then(arg, callOf("field", f.value, fill, intLiteral(0)), lacks(arg, fill)...)
	}
	if fill.text[0] != '0' || !mayHold(arg, '0') {
		return f.then(arg, callOf("field", f.value, fill, intLiteral(-1)), lacks(arg, fill)...)
	}
	digits := callOf("itoa", callOf("atoi", f.value))
	switch {
	case !arg.calls("itoa"):
		return f.then(arg, digits, plainNumber(arg))
	case !nonNegative(arg.args[0]):
		return f.then(arg, digits, fmt.Sprintf("%s is not negative", arg.args[0]))
	default:
		return f.then(arg, digits)
	}
}

// split solves for the parts of a concatenation, by cutting it up.
func (s *solver) split(f fact) *node {
	pieces := cutByWidth(f)
	if pieces == nil {
		pieces = cutAtSeparator(f, s.mayAssume)
	}
	if pieces == nil {
		return nil
	}
	template := s.solve(pieces[0])
	for _, piece := range pieces[1:] {
		template = concat(template, s.solve(piece))
	}
	return template
}

// joinParts returns some parts of a concatenation as they are, so that they refuse the same keys.
func joinParts(parts []*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	return &node{op: opConcat, typ: bytesType, args: parts}
}

func isSeparator(n *node) bool { return n.isLiteral() && len(n.text) > 0 }

// cutByWidth cuts off the first or the last part if its width is fixed, or else
// cuts at every part if the total length gives away the key's.
func cutByWidth(f fact) []fact {
	parts, length := f.n.args, callOf("len", f.value)
	last := len(parts) - 1
	cut := func(i int, at *node) []fact {
		return []fact{
			f.then(joinParts(parts[:i]), sliceOf(f.value, intLiteral(0), at)),
			f.then(joinParts(parts[i:]), sliceOf(f.value, at)),
		}
	}
	if size, ok := fixedWidth(parts[0]); ok {
		return cut(1, intLiteral(size))
	}
	if size, ok := fixedWidth(parts[last]); ok {
		return cut(last, operation(length, token.SUB, intLiteral(size)))
	}
	if len(separable(parts)) == 0 {
		return nil
	}
	total, _ := totalWidth(parts)
	oldLength := operation(operation(length, token.ADD, intLiteral(-total.plus)), token.QUO, intLiteral(total.perKey))
	var pieces []fact
	var low linear
	for _, part := range parts[:last] {
		size, _ := width(part)
		high, _ := low.add(1, size)
		pieces = append(pieces, f.then(part, sliceOf(f.value, low.at(oldLength), high.at(oldLength))))
		low = high
	}
	return append(pieces, f.then(parts[last], sliceOf(f.value, low.at(oldLength))))
}

// cutAtSeparator cuts at a constant that the part before it, or the part after it, cannot hold.
func cutAtSeparator(f fact, mayAssume bool) []fact {
	parts := f.n.args
	last := len(parts) - 1
	around := func(i int, before, after *node, assumes ...string) []fact {
		return []fact{
			f.then(joinParts(parts[:i]), before, assumes...),
			{n: parts[i], value: parts[i]},
			f.then(joinParts(parts[i+1:]), after, assumes...),
		}
	}
	first := slices.IndexFunc(parts, isSeparator)
	if first < 0 {
		return nil
	}
	assumptions := lacks(joinParts(parts[:first]), parts[first])
	if separator := parts[last-1]; assumptions != nil && isSeparator(separator) {
		if end := separator.text[len(separator.text)-1:]; !mayHold(parts[last], end[0]) {
			after := callOf("field", f.value, textLiteral(end), intLiteral(-1))
			upToAfter := operation(callOf("len", f.value), token.SUB, callOf("len", after))
			return around(last-1, sliceOf(f.value, intLiteral(0), operation(upToAfter, token.SUB, intLiteral(int64(len(separator.text))))), after)
		}
	}
	if assumptions != nil && !mayAssume {
		return nil
	}
	return around(first, callOf("field", f.value, parts[first], intLiteral(0)), callOf("rest", f.value, parts[first], intLiteral(1)), assumptions...)
}
