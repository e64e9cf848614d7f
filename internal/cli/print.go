package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/hshift/hshift/cell"
)

// escaped is bytes that fmt and JSON show as the HBase shell does.
type escaped []byte

func (e escaped) String() string { return cell.Escape(e) }

func (e escaped) MarshalText() ([]byte, error) { return cell.AppendEscaped(nil, e), nil }

// printTable lines up the tab-separated columns that rows writes.
func printTable(w io.Writer, rows func(w io.Writer)) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	_ = table.Flush() // stdout remembers its own errors
}

// formatCount writes 1,234,567.
func formatCount[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// plural writes "1 row" or "1,234 rows".
func plural[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return formatCount(n) + " " + noun + "s"
}

// formatSize writes 512 B, 1.5 KiB or 786.2 MiB.
func formatSize(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1023.95; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}

// formatInstant writes milliseconds since 1970 in a form that --as-of reads.
func formatInstant(ms int64) string {
	return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z")
}

// formatStamp writes a cell's timestamp as a time, if it can be one.
func formatStamp(ts int64) string {
	const year1973, year2286 = 1e11, 1e13
	if ts < year1973 || ts >= year2286 {
		return fmt.Sprint("timestamp ", ts)
	}
	return time.UnixMilli(ts).UTC().Format("2006-01-02 15:04:05 UTC")
}

// printColumns lines up rows. Each letter of align puts a column to the left or right, and "-" leaves it out.
func printColumns(w io.Writer, align string, rows [][]string) {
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

// printWrapped breaks text at spaces, and indents later lines as far as the first.
func printWrapped(w io.Writer, lead, text string) {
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

func either(condition bool, yes, no string) string {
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

func entries(n int64) string {
	if n == 1 {
		return "1 entry"
	}
	return formatCount(n) + " entries"
}
