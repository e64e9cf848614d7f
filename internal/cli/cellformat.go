package cli

import (
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/cli/option"
	"github.com/hshift/hshift/internal/fault"
)

// formatHelp belongs in the help of each command that has a formatFlag.
const formatHelp = `--format tsv prints a cell a line, with no header: row, family:qualifier,
timestamp, type and value, with tabs between. csv and jsonl also hold the tags,
and so lose nothing. All three write bytes outside printable ASCII as \xNN.`

// A cellFormat is a way to print a stream of cells.
type cellFormat struct {
	header    string
	cell      func(dst []byte, c *cell.Cell) []byte
	separator string                  // between two cells
	end       func(dst []byte) []byte // if set, prints what the last cells have left open
	footer    func(rows int64) string
}

// A shown is a key or a value, as each format prints it.
type shown interface {
	appendPlain(dst []byte) []byte
	appendTSV(dst []byte) []byte
	appendCSV(dst []byte) []byte
	appendJSON(dst []byte) []byte
}

// A view gives the key and the value to print of a cell. Its methods print the cell in each format.
type view func(c *cell.Cell) (key, value shown)

// asBytes is the view without --type. Pointers go into the interface without an allocation.
func asBytes(c *cell.Cell) (key, value shown) { return (*escaped)(&c.Row), (*escaped)(&c.Value) }

func formatFlag(cmd *cobra.Command, target *string) {
	addFlags(cmd, option.Choice(target, "format", "how to print cells", "shell", "tsv", "csv", "jsonl").Showing("shell"))
}

// chooseFormat returns what --format and --json ask for. With ofRow, the shell's format leaves out the key.
func chooseFormat(s streams, name string, ofRow bool, v view) (cellFormat, error) {
	switch {
	case s.json && name != "":
		return cellFormat{}, fault.Newf(fault.ErrUsage, "--json and --format %s ask for different things; give only one", name)
	case s.json:
		footer := func(rows int64) string { return fmt.Sprintf("\n], \"rows\": %d}\n", rows) }
		return cellFormat{header: `{"cells": [`, cell: v.appendJSONItem, separator: ",", footer: footer}, nil
	case name == "tsv":
		return cellFormat{cell: v.appendTSV, footer: noFooter}, nil
	case name == "csv":
		return cellFormat{header: csvHeader, cell: v.appendCSV, footer: noFooter}, nil
	case name == "jsonl":
		return cellFormat{cell: v.appendJSONLine, footer: noFooter}, nil
	case ofRow:
		return shellFormat("COLUMN", "CELL", appendColumn, v.appendVersion), nil
	default:
		return shellFormat("ROW", "COLUMN+CELL", v.appendKey, v.appendColumnAndVersion), nil
	}
}

func noFooter(int64) string { return "" }

// print prints the cells of at most limit rows. If the scan fails, the cells
// before the failure are printed but the footer is not.
func (f cellFormat) print(w io.Writer, cells cell.Scanner, limit int64) error {
	const flushAt = 64 << 10
	buf := append(make([]byte, 0, 2*flushAt), f.header...)
	rows, separator := int64(0), ""
	for cells.Next() {
		if cells.NewRow() {
			if rows == limit {
				break
			}
			rows++
		}
		buf = f.cell(append(buf, separator...), cells.Cell())
		separator = f.separator
		if len(buf) >= flushAt {
			if _, err := w.Write(buf); err != nil {
				return err
			}
			buf = buf[:0]
		}
	}
	if cells.Err() == nil {
		if f.end != nil {
			buf = f.end(buf)
		}
		buf = append(buf, f.footer(rows)...)
	} else if rows == 0 {
		return cells.Err()
	}
	_, _ = w.Write(buf) // stdout remembers its own errors
	return cells.Err()
}

func appendColumn(dst []byte, c *cell.Cell) []byte {
	return cell.AppendEscaped(append(cell.AppendEscaped(dst, c.Family), ':'), c.Qualifier)
}

func (v view) appendTSV(dst []byte, c *cell.Cell) []byte {
	key, value := v(c)
	dst = appendColumn(append(key.appendTSV(dst), '\t'), c)
	dst = strconv.AppendInt(append(dst, '\t'), c.Timestamp, 10)
	dst = append(append(dst, '\t'), c.Type.String()...)
	return append(value.appendTSV(append(dst, '\t')), '\n')
}

func (v view) appendJSONItem(dst []byte, c *cell.Cell) []byte {
	return v.appendJSON(append(dst, "\n  "...), c)
}

func (v view) appendJSON(dst []byte, c *cell.Cell) []byte {
	key, value := v(c)
	dst = key.appendJSON(append(dst, `{"row": `...))
	dst = appendJSONBytes(append(dst, `, "family": `...), c.Family)
	dst = appendJSONBytes(append(dst, `, "qualifier": `...), c.Qualifier)
	dst = strconv.AppendInt(append(dst, `, "timestamp": `...), c.Timestamp, 10)
	dst = append(append(dst, `, "type": "`...), c.Type.String()...)
	dst = value.appendJSON(append(dst, `", "value": `...))
	if len(c.Tags) > 0 {
		dst = appendJSONBytes(append(dst, `, "tags": `...), c.Tags)
	}
	return append(dst, '}')
}

// appendJSONBytes appends the JSON string of b's escaped form. That is printable
// ASCII, so only quotes and the backslash of each \xNN need one more backslash.
func appendJSONBytes(dst, b []byte) []byte {
	dst = append(dst, '"')
	for i, c := range b {
		switch {
		case c == '"':
			dst = append(dst, '\\', c)
		case c < ' ' || c > '~' || c == '\\':
			dst = cell.AppendEscaped(append(dst, '\\'), b[i:i+1])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// shellWidth is that of the left column in the shell's format.
const shellWidth = 32

// shellFormat is the HBase shell's table of two columns, which left and right fill.
func shellFormat(leftTitle, rightTitle string, left, right func(dst []byte, c *cell.Cell) []byte) cellFormat {
	return cellFormat{
		header: fmt.Sprintf("%-*s %s\n", shellWidth, leftTitle, rightTitle),
		footer: func(rows int64) string { return fmt.Sprintf("%d row(s)\n", rows) },
		cell: func(dst []byte, c *cell.Cell) []byte {
			end := len(dst) + shellWidth
			dst = left(append(dst, ' '), c)
			for len(dst) < end {
				dst = append(dst, ' ')
			}
			return append(right(append(dst, ' '), c), '\n')
		},
	}
}

func (v view) appendKey(dst []byte, c *cell.Cell) []byte {
	key, _ := v(c)
	return key.appendPlain(dst)
}

func (v view) appendColumnAndVersion(dst []byte, c *cell.Cell) []byte {
	dst = appendColumn(append(dst, "column="...), c)
	return v.appendVersion(append(dst, ", "...), c)
}

// appendVersion appends a cell's timestamp, and its value or kind of marker.
func (v view) appendVersion(dst []byte, c *cell.Cell) []byte {
	dst = strconv.AppendInt(append(dst, "timestamp="...), c.Timestamp, 10)
	if c.Type != cell.Put {
		return append(append(dst, ", type="...), c.Type.String()...)
	}
	_, value := v(c)
	return value.appendPlain(append(dst, ", value="...))
}

// escaped is bytes that fmt and JSON show as the HBase shell does.
type escaped []byte

func (e escaped) String() string { return cell.Escape(e) }

func (e escaped) MarshalText() ([]byte, error) { return cell.AppendEscaped(nil, e), nil }

func (e escaped) appendPlain(dst []byte) []byte { return cell.AppendEscaped(dst, e) }
func (e escaped) appendTSV(dst []byte) []byte   { return cell.AppendEscaped(dst, e) }
func (e escaped) appendCSV(dst []byte) []byte   { return appendCSVField(dst, e) }
func (e escaped) appendJSON(dst []byte) []byte  { return appendJSONBytes(dst, e) }
