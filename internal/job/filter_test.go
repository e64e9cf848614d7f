package job_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/storage"
)

func TestRowFiltersNarrowWhatIsRead(t *testing.T) {
	table := plainTable(t, 30_000, 1000)
	bytesRead := func(filter string) (total int, ledger job.Ledger) {
		fs := countingFS{table.FS, map[string]int{}}
		r := run{from: storage.Path{FS: fs, Name: table.Name}, to: memoryDir()}
		r.Filter, r.Key = filter, reversed
		ledger = r.must(t).Ledger
		for _, n := range fs.read {
			total += n
		}
		return total, ledger
	}
	all, ledger := bytesRead("RowFilter(=, 'substring:29999')")
	if want := (job.Ledger{Read: 60_000, Written: 2, Filtered: 59_998}); ledger != want {
		t.Errorf("the ledger is %+v, want %+v", ledger, want)
	}
	for filter, want := range map[string]job.Ledger{
		"PrefixFilter('001') OR PrefixFilter('298')":                      {Read: 400, Written: 400},
		"RowFilter(>, 'binary:09990') AND InclusiveStopFilter('10000')":   {Read: 20, Written: 20},
		"RowFilter(=, 'regexstring:^201') AND FamilyFilter(=,'binary:b')": {Read: 200, Written: 100, Filtered: 100},
		"PrefixFilter('1') AND PrefixFilter('2')":                         {},
	} {
		if n, ledger := bytesRead(filter); n > all/4 || ledger != want {
			t.Errorf("%s: read %d of %d bytes with the ledger %+v, want %+v", filter, n, all, ledger, want)
		}
	}
}

// The tested column is the last of rows that are too wide to hold, and the key reads a column too.
func TestWideRowsAreFiltered(t *testing.T) {
	var cells, want []*cell.Cell
	for _, row := range []string{"no", "yes", "yet"} {
		for i := range 3000 {
			value := string(bytes.Repeat([]byte{byte(i)}, 2000))
			if cells = append(cells, put(row, fmt.Sprint("a:", 1000+i), now, value)); row != "no" {
				want = append(want, put("is "+row, fmt.Sprint("a:", 1000+i), now, value))
			}
		}
		if cells = append(cells, put(row, "b:last", now, "is "+row)); row != "no" {
			want = append(want, put("is "+row, "b:last", now, "is "+row))
		}
	}
	r := run{from: writeTable(t, schemaOf("a", "b"), nil, cells), to: memoryDir()}
	r.Filter, r.Key = "SingleColumnValueFilter('b', 'last', =, 'substring:ye')", `col("b:last")`
	if got, want := r.must(t).Ledger, (job.Ledger{Read: 9003, Written: 6002, Filtered: 3001}); got != want {
		t.Errorf("the ledger is %+v, want %+v", got, want)
	}
	sameCells(t, scan(t, r.to, true), want)
	if equal, differences := r.compare(t); !equal {
		t.Errorf("verify finds %s", differences)
	}
	r.Filter = "SingleColumnValueFilter('b', 'last', =, 'substring:yes')"
	if equal, _ := r.compare(t); equal {
		t.Error("verify finds no difference under another filter")
	}
}

func TestOnlyAFilterOfKeysCarriesMarkers(t *testing.T) {
	marker := put("r", "a:q", 30, "")
	marker.Type = cell.DeleteColumn
	history := []*cell.Cell{marker, put("r", "a:q", 10, "deleted")}
	from := writeTable(t, schemaOf("a KEEP_DELETED_CELLS=TRUE"), nil, history, []*cell.Cell{put("s", "a:q", 10, "other")})
	for _, raw := range []bool{false, true} {
		r := run{from: from, to: memoryDir()}
		r.Filter, r.Raw = "PrefixFilter('r')", raw
		r.must(t)
		sameCells(t, scan(t, r.to, true), history)
	}
	r := run{from: from, to: memoryDir()}
	r.Filter, r.Raw = "ValueFilter(=, 'binary:deleted')", true
	r.failAs(t, fault.ErrUsage, "could drop a delete marker")
}

func TestAFilterMustSeeItsColumn(t *testing.T) {
	r := run{from: plainTable(t, 10, 10), to: memoryDir()}
	r.Filter, r.Without = "SingleColumnValueFilter('a', 'q', =, 'binary:1')", []string{"a:q"}
	r.failAs(t, fault.ErrUsage, "tests a:q, which is not among the selected columns")
}
