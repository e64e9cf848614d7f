package cli

import (
	"bytes"
	"strconv"

	"github.com/hshift/hshift/cell"
)

// The formats in this file hold all of a cell, so that importing them loses nothing.

const csvHeader = "row,family,qualifier,timestamp,type,value,tags\n"

func (v view) appendJSONLine(dst []byte, c *cell.Cell) []byte {
	return append(v.appendJSON(dst, c), '\n')
}

func (v view) appendCSV(dst []byte, c *cell.Cell) []byte {
	key, value := v(c)
	dst = appendCSVField(append(key.appendCSV(dst), ','), c.Family)
	dst = appendCSVField(append(dst, ','), c.Qualifier)
	dst = strconv.AppendInt(append(dst, ','), c.Timestamp, 10)
	dst = append(append(dst, ','), c.Type.String()...)
	dst = value.appendCSV(append(dst, ','))
	return append(appendCSVField(append(dst, ','), c.Tags), '\n')
}

const hexDigits = "0123456789ABCDEF"

// appendCSVField appends b's escaped form. It also escapes a character that would
// make a spreadsheet run the field as a formula. Some split lines at semicolons,
// so a field may begin after each of those too.
func appendCSVField(dst, b []byte) []byte {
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
			dst = append(dst, '\\', 'x', hexDigits[c>>4], hexDigits[c&15])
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
