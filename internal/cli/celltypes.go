package cli

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/table/text"
)

const typesHelp = `--type says what the key, a family or a column holds, and such values are then
printed as numbers and text. --wide prints a line for each row.
  --wide --type key=string,info=string,info:age=int --format csv`

// printOptions say how scan and get print cells.
type printOptions struct {
	format string
	types  []string
	wide   bool
}

func (o *printOptions) addFlags(cmd *cobra.Command) {
	formatFlag(cmd, &o.format)
	addFlags(cmd,
		option.Names(&o.types, "type", "NAME=TYPE", "print key, FAMILY or FAMILY:QUALIFIER as "+strings.Join(text.TypeNames(), ", ")+"; with commas between"),
		option.Switch(&o.wide, "wide", "print a line for each row, with the newest value of each column"))
}

// A printing is one run of scan or get.
type printing struct {
	printOptions
	streams
	cells cellFormat
	// typed is nil if keys and values are printed as they are.
	typed *typedCells
	// named are the selected columns, if the user has named them all.
	named []string
}

// prepare makes the checks that need no table.
func (o *printOptions) prepare(s streams, selected endpoint.Selection, ofRow bool) (p printing, err error) {
	p = printing{printOptions: *o, streams: s}
	if o.wide && (selected.Raw || selected.Versions != 1) {
		return p, fault.Newf(fault.ErrUsage, "--wide has room for one value of each column; leave it out, or --raw and --versions")
	}
	if !slices.ContainsFunc(selected.Columns, func(name string) bool { return !strings.Contains(name, ":") }) {
		p.named = selected.Columns
	}
	v := asBytes
	if o.wide || len(o.types) > 0 {
		p.typed = new(typedCells)
		v = p.typed.decoded
	}
	p.cells, err = chooseFormat(s, o.format, ofRow, v)
	return p, err
}

// printRows prints at most limit rows. It may scan them twice.
func (p *printing) printRows(schema *snapshot.Schema, scan func() (cell.Scanner, error), limit int64) error {
	types, err := text.Import{Types: p.types}.ColumnTypes(schema)
	if err != nil {
		return err
	}
	if p.typed != nil {
		p.typed.types, p.typed.limit = types, limit
	}
	format := p.cells
	if p.wide {
		if format, err = p.wideFormat(p.typed, scan); err != nil {
			return err
		}
	}
	cells, err := scan()
	if err != nil {
		return err
	}
	defer cells.Close()
	if p.typed != nil {
		cells = p.typed.of(cells)
	}
	return format.print(p.out, cells, limit)
}

// typedCells decodes the key and the value of each cell, and stops at one that is not of its type.
type typedCells struct {
	cell.Scanner
	types       *text.ColumnTypes
	rows, limit int64
	key, value  shownValue
	err         error
}

func (t *typedCells) of(cells cell.Scanner) *typedCells {
	t.Scanner, t.rows = cells, 0
	return t
}

func (t *typedCells) Next() bool {
	if t.err != nil || !t.Scanner.Next() {
		return false
	}
	c := t.Cell()
	if t.NewRow() {
		if t.rows++; t.rows > t.limit {
			return false
		} else if !t.key.set(t.types.Key, c.Row) {
			t.err = t.key.typ.Misfit(&cell.Cell{Row: c.Row})
		}
	}
	if c.Type != cell.Put {
		t.value.set(nil, c.Value)
	} else if !t.value.set(t.types.Of(c.Family, c.Qualifier), c.Value) {
		t.err = t.value.typ.Misfit(c)
	}
	return t.err == nil
}

// decoded is the view of the current cell.
func (t *typedCells) decoded(*cell.Cell) (key, value shown) { return &t.key, &t.value }

func (t *typedCells) Err() error { return cmp.Or(t.err, t.Scanner.Err()) }

// A shownValue is the text of a value of some type, or else its bytes.
type shownValue struct {
	typ  *text.Type
	text []byte
}

func (v *shownValue) set(typ *text.Type, value []byte) (ok bool) {
	if v.typ = typ; typ == nil || typ.Name == "escaped" {
		v.typ, v.text = nil, append(v.text[:0], value...)
		return true
	}
	v.text, ok = typ.Format(v.text[:0], value)
	return ok
}

// isLiteral is false for NaN and Infinity, which are words to JSON and to a spreadsheet.
func (v *shownValue) isLiteral() bool {
	return v.typ != nil && v.typ.IsLiteral() && !bytes.ContainsAny(v.text, "NI")
}

// appendPlain keeps the value on its line, and escapes of text only what would not show or would read as an escape.
func (v *shownValue) appendPlain(dst []byte) []byte {
	if v.typ == nil {
		return cell.AppendEscaped(dst, v.text)
	}
	for rest := v.text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || bytes.HasPrefix(rest, []byte(`\x`)) {
			dst = cell.AppendEscaped(dst, rest[:size])
		} else {
			dst = append(dst, rest[:size]...)
		}
		rest = rest[size:]
	}
	return dst
}

// appendTSV is appendPlain with what appendCSVField does about formulas.
func (v *shownValue) appendTSV(dst []byte) []byte {
	start := len(dst)
	if dst = v.appendPlain(dst); v.isLiteral() {
		return dst
	}
	for i, atStart := start, true; i < len(dst); {
		r, size := utf8.DecodeRune(dst[i:])
		if atStart && strings.ContainsRune("=+-@＝＋－＠", r) {
			var escape []byte
			for _, b := range dst[i : i+size] {
				escape = append(escape, '\\', 'x', hexDigits[b>>4], hexDigits[b&15])
			}
			dst, size = slices.Replace(dst, i, i+size, escape...), len(escape)
		}
		i, atStart = i+size, r == ';' || atStart && (unicode.IsSpace(r) || r == '"')
	}
	return dst
}

func (v *shownValue) appendCSV(dst []byte) []byte {
	start := len(dst)
	if dst = v.appendTSV(dst); bytes.ContainsAny(dst[start:], `,"`) {
		doubled := bytes.ReplaceAll(dst[start:], []byte(`"`), []byte(`""`))
		return append(append(append(dst[:start], '"'), doubled...), '"')
	}
	return dst
}

func (v *shownValue) appendJSON(dst []byte) []byte {
	switch {
	case v.typ == nil:
		return appendJSONBytes(dst, v.text)
	case v.isLiteral():
		return append(dst, v.text...)
	}
	return text.AppendJSONString(dst, v.text)
}
