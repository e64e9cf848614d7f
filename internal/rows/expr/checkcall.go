package expr

import (
	"bytes"
	"go/ast"
	"slices"
	"strings"
)

func (c *checker) call(x *ast.CallExpr) (*node, error) {
	f, err := c.callee(x)
	if err != nil {
		return nil, err
	}
	n := &node{op: opCall, typ: f.result, function: f}
	for i, arg := range x.Args {
		value, err := c.argument(n, f.params[i], arg)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, value)
	}
	if n.isColumn() {
		n.number = int64(c.addColumn(n.args[0].text))
	}
	return n, nil
}

// callee returns the function that x calls, if it takes that many arguments.
func (c *checker) callee(x *ast.CallExpr) (*function, error) {
	if selector, ok := x.Fun.(*ast.SelectorExpr); ok {
		return nil, c.selector(selector)
	}
	ident, ok := x.Fun.(*ast.Ident)
	if !ok || x.Ellipsis.IsValid() {
		return nil, c.errorAt(offset(x.Lparen), "a call is a function's name and its arguments, as in reverse(key)")
	}
	name := strings.ToLower(ident.Name)
	f := lookup(name)
	switch {
	case f == nil:
		return nil, c.fail(ident, "unknown function %s; %s", ident.Name, explainUnknownFunction(name))
	case len(x.Args) > len(f.params):
		return nil, c.fail(x.Args[len(f.params)], "too many arguments for %s", f.signature())
	case len(x.Args) < len(f.params) && !f.params[len(x.Args)].optional:
		return nil, c.errorAt(offset(x.Rparen), "too few arguments for %s", f.signature())
	}
	return f, nil
}

// argument checks the next argument of call.
func (c *checker) argument(call *node, p param, x ast.Expr) (*node, error) {
	n, err := c.check(x)
	if err != nil {
		return nil, err
	}
	if p.setsResult {
		call.typ = n.typ
	}
	if p.setsResult || p.likeResult {
		p.typ = call.typ
	}
	role := "the argument " + p.name + " of " + call.function.signature()
	if err := c.expect(x, n, p.typ, role); err != nil {
		return nil, err
	}
	if p.allows != nil && !p.allows(n) {
		return nil, c.fail(x, "%s must be %s", role, p.rule)
	}
	return n, nil
}

// addColumn returns the place of family:qualifier among the columns that are read.
func (c *checker) addColumn(name []byte) int {
	family, qualifier, _ := bytes.Cut(name, []byte(":"))
	added := Column{Family: family, Qualifier: qualifier}
	if i := slices.IndexFunc(c.columns, added.Equal); i >= 0 {
		return i
	}
	c.columns = append(c.columns, added)
	return len(c.columns) - 1
}
