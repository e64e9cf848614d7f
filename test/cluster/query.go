package cluster

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// AllVersions is the Query.Versions that reads every version.
const AllVersions = math.MaxInt32

// A Query holds the options of a Scan or Get. The zero value reads the newest
// version of every column.
type Query struct {
	Versions int
	From, To int64    // a time range that ends before To; a To of 0 is no end
	Columns  []string // family or family:qualifier
	Filter   string   // as the shell takes it, with plain bytes
	Reversed bool     // for scans only
	Raw      bool     // for scans only
	Tags     bool     // adds a field TYPE=VALUE for each tag
}

func (q Query) header(command, table string) []string {
	columns := make([]string, len(q.Columns))
	for i, column := range q.Columns {
		columns[i] = strings.ReplaceAll(escape(column), " ", `\x20`)
	}
	return []string{
		command, table,
		fmt.Sprint("versions=", max(q.Versions, 1)),
		fmt.Sprint("from=", q.From),
		fmt.Sprint("to=", cmp.Or(q.To, math.MaxInt64)),
		"columns=" + strings.Join(columns, " "),
		"filter=" + escape(q.Filter),
		fmt.Sprint("reversed=", q.Reversed),
		fmt.Sprint("raw=", q.Raw),
		fmt.Sprint("tags=", q.Tags),
	}
}

// Scan scans a whole table.
func (s Shell) Scan(table string, q Query) string {
	s.t.Helper()
	return s.do("", q.header("scan", table)...)
}

// ScanSnapshot scans a snapshot in the cluster's root. The judge reads the files
// itself, with TableSnapshotScanner.
func (s Shell) ScanSnapshot(snapshot string, q Query) string {
	s.t.Helper()
	return s.do("", q.header("scan-snapshot", snapshot)...)
}

// UseZstdCodec sets the codec class of WriteFiles and ScanSnapshot. The empty
// name goes back to that of the region servers.
func (s Shell) UseZstdCodec(class string) {
	s.t.Helper()
	s.do("", "zstd-codec", class)
}

// Get gets rows, in the order given.
func (s Shell) Get(table string, q Query, rows ...string) string {
	s.t.Helper()
	var body strings.Builder
	for _, row := range rows {
		body.WriteString(line(escape(row)))
	}
	return s.do(body.String(), q.header("get", table)...)
}

// MapKeys gives the cells of a scan new keys, and puts them in the order of a
// forward or reverse scan. The keys come from Java code that is to mean the
// same as the hshift expression; Keys.java lists those that it knows.
func (s Shell) MapKeys(expression, cells string, reversed bool) string {
	s.t.Helper()
	return s.do(cells, "map-keys", expression, fmt.Sprint("reversed=", reversed))
}
