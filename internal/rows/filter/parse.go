package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/rows/expr"
)

const (
	maxLength  = 64 << 10
	maxNesting = 32 // of parentheses and SKIPs
)

const familyOrder = "since HBase's result depends on the order in which it reads the families"

// Parse reads a filter string as HBase's ParseFilter does, but for two things:
// \xNN in quotes is a byte, as in the shell's double-quoted strings, and any
// white space may stand between words. Its errors are of class fault.ErrUsage.
func Parse(text string) (*Filter, error) {
	if len(text) > maxLength {
		return nil, fault.Newf(fault.ErrUsage, "the filter has %d bytes, and the most is %d", len(text), maxLength)
	}
	p := &parser{text: text}
	p.skipSpace()
	if p.rest() == "" {
		return nil, fault.Newf(fault.ErrUsage, "the filter is empty; write one such as PrefixFilter('user')")
	}
	root, err := p.list(or)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(p.rest(), ")") {
		return nil, p.errorAt(p.at, "this ) closes nothing")
	}
	if p.rest() != "" {
		return nil, p.expected("AND or OR")
	}
	if !root.spansRowsOnlyAtTop() {
		return nil, fault.Newf(fault.ErrUsage, "PageFilter and WHILE can only be joined by AND, since under OR, SKIP or WHILE their result depends on the regions")
	}
	if root.has(columnValue) && root.has(singleColumnValue, singleColumnExclude) && root.has(or) && !root.isEssential([]byte(":")) {
		return nil, fault.Newf(fault.ErrUsage, "OR of only ColumnValueFilters and SingleColumnValueFilters that drop rows without their column is not supported, %s", familyOrder)
	}
	f := &Filter{text: text, root: root, ranges: root.ranges()}
	if root.has(while) { // a row that another filter refuses may still end the scan
		f.ranges = []cell.Range{{}}
	}
	return f, nil
}

func (n *node) spansRowsOnlyAtTop() bool {
	return !slices.ContainsFunc(n.operands, func(o *node) bool { return n.kind != and && o.has(page, while) || !o.spansRowsOnlyAtTop() })
}

// A parser always stands on a token or at the end, never on white space.
type parser struct {
	text         string
	at           int
	depth        int
	instructions int // of all regular expressions so far
}

func (p *parser) rest() string { return p.text[p.at:] }

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func (p *parser) skipSpace() { p.at = len(p.text) - len(strings.TrimLeftFunc(p.rest(), isSpace)) }

// take moves past token if that comes next.
func (p *parser) take(token string) bool {
	if !strings.HasPrefix(p.rest(), token) {
		return false
	}
	p.at += len(token)
	p.skipSpace()
	return true
}

var wordPattern = regexp.MustCompile(`^\w*`)

// word returns the letters and digits that come next.
func (p *parser) word() string { return wordPattern.FindString(p.rest()) }

func (p *parser) takeOperator(k kind) bool { return p.word() == string(k) && p.take(string(k)) }

// list reads operands that AND or OR join. AND binds more tightly.
func (p *parser) list(operator kind) (*node, error) {
	n := &node{kind: operator}
	for more := true; more; more = p.takeOperator(operator) {
		var operand *node
		var err error
		if operator == or {
			operand, err = p.list(and)
		} else {
			operand, err = p.operand()
		}
		if err != nil {
			return nil, err
		}
		n.operands = append(n.operands, operand)
	}
	if len(n.operands) == 1 {
		return n.operands[0], nil
	}
	return n, nil
}

func (p *parser) operand() (*node, error) {
	start := p.at
	if p.depth > maxNesting {
		return nil, p.errorAt(start, "parentheses and SKIPs are nested more than %d deep", maxNesting)
	}
	p.depth++
	defer func() { p.depth-- }()
	switch operator := kind(p.word()); {
	case p.takeOperator(skip), p.takeOperator(while):
		operand, err := p.operand()
		if err == nil && operand.has(columnValue) {
			err = p.errorAt(start, "ColumnValueFilter under %s is not supported, %s", operator, familyOrder)
		}
		return &node{kind: operator, operands: []*node{operand}}, err
	case !p.take("("):
		return p.call()
	}
	n, err := p.list(or)
	switch {
	case err != nil || p.take(")"):
		return n, err
	case p.rest() == "":
		return nil, p.errorAt(start, "this ( is never closed")
	}
	return nil, p.expected("AND, OR or )")
}

// expected explains why what comes next is not what is wanted.
func (p *parser) expected(wanted string) error {
	word := p.word()
	r, _ := utf8.DecodeRuneInString(p.rest())
	switch upper := kind(strings.ToUpper(word)); {
	case p.rest() == "":
		return p.errorAt(p.at, "the filter ends where %s should follow", wanted)
	case upper == "NOT" || r == '!':
		return p.errorAt(p.at, "the filter language has no NOT; compare with != instead")
	case string(upper) != word && (upper == and || upper == or || upper == skip || upper == while):
		return p.errorAt(p.at, "write %s in capitals", upper)
	case unicode.Is(unicode.Quotation_Mark, r):
		return p.errorAt(p.at, "expected %s, not a quote; only a filter's arguments are quoted, as in PrefixFilter('user')", wanted)
	}
	return p.errorAt(p.at, "expected %s", wanted)
}

// errorAt returns an error that shows the text with a caret under the byte at offset.
func (p *parser) errorAt(offset int, format string, args ...any) error {
	const context = 70 // characters shown on each side
	before, after := expr.Visible(p.text[:offset]), expr.Visible(p.text[offset:])
	before, after = before[max(0, len(before)-context):], after[:min(len(after), context)]
	return fault.Newf(fault.ErrUsage, "%s\n    %s%s\n    %*s^", fmt.Sprintf(format, args...), string(before), string(after), len(before), "")
}
