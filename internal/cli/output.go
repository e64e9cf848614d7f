package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hshift/hshift/cell"
)

// print writes a verb's result: as JSON if that was asked for, else with text.
// Errors of stdout are left to the frame, so that they hide none of the verb's.
func (s streams) print(result any, text func(w io.Writer)) error {
	var buf bytes.Buffer
	if s.json {
		encoder := json.NewEncoder(&buf)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(result); err != nil {
			return err
		}
	} else {
		text(&buf)
	}
	fmt.Fprint(s.out, &buf)
	return nil
}

// note tells the user something that is not part of the result.
func (s streams) note(format string, args ...any) {
	fmt.Fprintf(s.err, "note: %s\n", fmt.Sprintf(format, args...))
}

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
