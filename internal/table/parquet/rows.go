package parquet

import (
	"encoding/base64"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/table/text"
)

const maxJSON = 64 << 20

// rows walks over a range of a file's rows. It implements text.Records.
type rows struct {
	file *file
	*pages
	columns     []*column
	asText      []bool
	holdsCells  bool
	start, stop int64

	row, groupEnd int64 // the numbers of the next row, and of the first in the next group
	nextGroup     int

	values  [][]byte
	encoded []byte
	scratch []byte
	cell    cell.Cell
}

// Records implements text.Container.
func (f *file) Records(start, stop int64, asText []bool) text.Records {
	return f.newRows(start, stop, asText)
}

func (f *file) newRows(start, stop int64, asText []bool) *rows {
	r := &rows{file: f, columns: f.newColumns(), holdsCells: f.holdsCells(), start: start, stop: stop, row: start, encoded: []byte{}}
	r.pages, r.values, r.asText = r.columns[0].pages, make([][]byte, len(f.fields)), make([]bool, len(f.fields))
	copy(r.asText, asText)
	return r
}

// advance moves the columns to the start of the next row.
func (r *rows) advance() bool {
	if r.row >= r.groupEnd {
		r.changeGroup()
	}
	if r.row >= min(r.stop, r.groupEnd) || r.err != nil {
		return false
	}
	r.row++
	return true
}

func (r *rows) changeGroup() {
	if r.row == r.groupEnd && r.row > r.start && r.err == nil && slices.ContainsFunc(r.columns, func(c *column) bool { return !c.isSpent() }) {
		r.err = errors.New("a column has more values than its row group has rows")
	}
	for r.row >= r.groupEnd && r.row < r.stop && r.nextGroup < len(r.file.meta.RowGroups) && r.err == nil {
		group, before := &r.file.meta.RowGroups[r.nextGroup], r.groupEnd
		r.nextGroup, r.groupEnd = r.nextGroup+1, before+group.NumRows
		for i := 0; i < len(r.columns) && r.row < r.groupEnd; i++ {
			r.columns[i].begin(&group.Columns[i].MetaData)
			r.columns[i].skip(r.row - before)
		}
	}
}

func (r *rows) Next() bool {
	if !r.advance() {
		return false
	} else if r.holdsCells {
		return r.takeCell()
	}
	r.encoded = r.encoded[:0]
	for i, n := range r.file.fields {
		start := len(r.encoded)
		if !n.isFlat() {
			r.values[i] = r.takeNested(n)
			continue
		}
		switch stored := r.columns[n.index].take(); {
		case stored == nil || n.kind.toBytes == nil:
			r.values[i] = stored
			continue
		case r.asText[i]:
			r.encoded = n.kind.appendText(r.encoded, stored)
		default:
			r.encoded = n.kind.toBytes(r.encoded, stored)
		}
		r.values[i] = r.encoded[start:]
	}
	return r.err == nil
}

func (r *rows) takeCell() bool {
	c := &r.cell
	c.Row, c.Family, c.Qualifier = r.columns[text.RowField].take(), r.columns[text.FamilyField].take(), r.columns[text.QualifierField].take()
	c.Type, c.Value = text.CellType(r.columns[text.TypeField].take()), r.columns[text.ValueField].take()
	if len(r.columns) > text.TagsField {
		c.Tags = r.columns[text.TagsField].take()
	}
	if stored := r.columns[text.TimestampField].take(); stored != nil {
		c.Timestamp = signed(stored)
	} else if r.err == nil {
		r.err = unsupported("has no timestamp in row %d, and a cell needs one", r.row)
	}
	return r.err == nil
}

func (r *rows) Values() [][]byte { return r.values }

func (r *rows) Cell() *cell.Cell { return &r.cell }

func (r *rows) Count() int64 { return r.row - r.start }

func (r *rows) Err() error { return r.err }

// takeNested returns a field of the row as JSON, or nil for null.
func (r *rows) takeNested(n *node) []byte {
	if !n.isRepeated() && r.takeIfAbsent(n) {
		return nil
	}
	start := len(r.encoded)
	r.appendField(n)
	return r.encoded[start:]
}

// takeIfAbsent passes the one entry that each leaf has for a null or an empty list.
func (r *rows) takeIfAbsent(n *node) bool {
	if r.columns[n.index].definition() >= n.defined {
		return false
	}
	for _, c := range r.columns[n.index:n.end] {
		c.take()
	}
	return true
}

// each calls take for each time that a repeated node is there.
func (r *rows) each(n *node, take func()) {
	for more := !r.takeIfAbsent(n); more; more = r.err == nil && r.columns[n.index].repetition() == n.repeats {
		take()
	}
}

func (r *rows) appendEach(n *node, brackets string, appendItem func()) {
	r.encoded = append(r.encoded, brackets[0])
	start := len(r.encoded)
	r.each(n, func() {
		if len(r.encoded) > start {
			r.encoded = append(r.encoded, ',')
		}
		if appendItem(); len(r.encoded) > maxJSON && r.err == nil {
			r.err = unsupported("has nested values in row %d whose JSON is above the limit of %d MiB", r.row, maxJSON>>20)
		}
	})
	r.encoded = append(r.encoded, brackets[1])
}

func (r *rows) appendField(n *node) {
	switch {
	case n.isRepeated():
		r.appendEach(n, "[]", func() { r.appendValue(n) })
	case r.takeIfAbsent(n):
		r.encoded = append(r.encoded, "null"...)
	default:
		r.appendValue(n)
	}
}

// entriesOfMap returns the repeated pair of a map whose keys can be the names of an object, or nil.
func entriesOfMap(n *node) *node {
	if len(n.children) != 1 || !is[*format.MapType](n, deprecated.Map, deprecated.MapKeyValue) {
		return nil
	}
	if pair := n.children[0]; pair.isRepeated() && len(pair.children) == 2 && pair.children[0].isLeaf() && !pair.children[0].isRepeated() {
		return pair
	}
	return nil
}

// appendValue appends a node that is there.
func (r *rows) appendValue(n *node) {
	if n.isLeaf() {
		r.appendLeaf(n, false)
		return
	}
	switch pair, list := entriesOfMap(n), n.children[0]; {
	case pair != nil:
		r.appendEach(pair, "{}", func() {
			r.appendLeaf(pair.children[0], true)
			r.encoded = append(r.encoded, ':')
			r.appendField(pair.children[1])
		})
	case len(n.children) > 1 || !list.isRepeated() || !is[*format.ListType](n, deprecated.List) && !is[*format.MapType](n, deprecated.Map):
		separator := byte('{')
		for _, field := range n.children {
			r.encoded, separator = append(text.AppendJSONString(append(r.encoded, separator), []byte(field.Name)), ':'), ','
			r.appendField(field)
		}
		r.encoded = append(r.encoded, '}')
	case len(list.children) != 1 || list.children[0].isRepeated() || list.Name == "array" || list.Name == n.Name+"_tuple":
		r.appendField(list) // older writers repeat the element itself
	default:
		r.appendEach(list, "[]", func() { r.appendField(list.children[0]) })
	}
}

// appendLeaf writes bytes as base64, and times as text.
func (r *rows) appendLeaf(n *node, asName bool) {
	stored, k := r.columns[n.index].take(), &n.kind
	switch {
	case stored == nil:
		if r.err == nil {
			r.err = errors.New("the columns of a nested field do not agree")
		}
		return
	case k.typ == nil:
		r.scratch = base64.StdEncoding.AppendEncode(r.scratch[:0], stored)
	default:
		r.scratch = k.appendText(r.scratch[:0], stored)
	}
	// JSON has no word for NaN and Infinity.
	if k.typ == nil || asName || !k.typ.IsLiteral() || slices.Contains(r.scratch, 'N') || slices.Contains(r.scratch, 'I') {
		r.encoded = text.AppendJSONString(r.encoded, r.scratch)
	} else {
		r.encoded = append(r.encoded, r.scratch...)
	}
}
