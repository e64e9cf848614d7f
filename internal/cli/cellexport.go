package cli

import (
	"bytes"
	"strconv"

	"github.com/hshift/hshift/cell"
)

// The formats in this file hold all of a cell, so that importing them loses nothing.

const csvHeader = "row,family,qualifier,timestamp,type,value,tags\n"

func appendJSONLine(dst []byte, c *cell.Cell) []byte { return append(appendJSONObject(dst, c), '\n') }

func appendCSVCell(dst []byte, c *cell.Cell) []byte {
	dst = appendCSVField(dst, c.Row)
	dst = appendCSVField(append(dst, ','), c.Family)
	dst = appendCSVField(append(dst, ','), c.Qualifier)
	dst = strconv.AppendInt(append(dst, ','), c.Timestamp, 10)
	dst = append(append(dst, ','), c.Type.String()...)
	dst = appendCSVField(append(dst, ','), c.Value)
	dst = appendCSVField(append(dst, ','), c.Tags)
	return append(dst, '\n')
}

// appendCSVField appends b's escaped form. It also escapes a character that would
// make a spreadsheet run the field as a formula. Some split lines at semicolons,
// so a field may begin after each of those too.
func appendCSVField(dst, b []byte) []byte {
	const digits = "0123456789ABCDEF"
	quoted := bytes.IndexByte(b, ',') >= 0 || bytes.IndexByte(b, '"') >= 0
	if quoted {
		dst = append(dst, '"')
	}
	atStart := true
	for _, c := range b {
		switch {
		case c == '"':
			dst = append(dst, c, c)
		case c < ' ' || c > '~' || c == '\\' || atStart && (c == '=' || c == '+' || c == '-' || c == '@'):
			dst = append(dst, '\\', 'x', digits[c>>4], digits[c&15])
		default:
			dst = append(dst, c)
		}
		atStart = c == ';' || atStart && (c == ' ' || c == '"')
	}
	if quoted {
		dst = append(dst, '"')
	}
	return dst
}
