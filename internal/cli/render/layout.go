// Package render shows results: as text, as a page of HTML, and as progress on the way.
package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"
)

// Table lines up the tab-separated columns that rows writes.
func Table(w io.Writer, rows func(w io.Writer)) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	_ = table.Flush() // stdout remembers its own errors
}

// stamp writes a cell's timestamp as a time, if it can be one.
func stamp(ts int64) string {
	const year1973, year2286 = 1e11, 1e13
	if ts < year1973 || ts >= year2286 {
		return fmt.Sprint("timestamp ", ts)
	}
	return time.UnixMilli(ts).UTC().Format("2006-01-02 15:04:05 UTC")
}

// Columns lines up rows. Each letter of align puts a column to the left or right, and "-" leaves it out.
func Columns(w io.Writer, align string, rows [][]string) {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	for _, row := range rows {
		var line string
		for i, text := range row {
			switch align[i] {
			case 'l':
				line += fmt.Sprintf("%-*s  ", widths[i], text)
			case 'r':
				line += fmt.Sprintf("%*s  ", widths[i], text)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

// wrapped breaks text at spaces, and indents later lines as far as the first.
func wrapped(w io.Writer, lead, text string) {
	line := lead
	for i, word := range strings.Split(text, " ") {
		if i > 0 && len(line)+len(word) > textWidth {
			fmt.Fprintln(w, strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(lead))
		}
		line += word + " "
	}
	fmt.Fprintln(w, strings.TrimRight(line, " "))
}

// Either picks one of two words.
func Either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// shorten cuts escaped text to a width, and never inside an escape.
func shorten(text string, width int) string {
	if len(text) <= width {
		return text
	}
	end := width - len("...")
	if i := strings.LastIndexByte(text[:end], '\\'); i >= 0 && i+len(`\x00`) > end {
		end = i
	}
	return text[:end] + "..."
}
