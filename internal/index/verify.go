package index

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/rows/verify"
	"github.com/hshift/hshift/internal/table/source"
)

// A Verdict is what comparing an index with its data found. Its JSON fields are promised.
type Verdict struct {
	Equal bool `json:"equal"`
	// Expected is how many entries the data calls for, and Entries how many the index has.
	Expected int64 `json:"expected"`
	Entries  int64 `json:"entries"`
	// Wrong counts the entries that are missing, stale or changed. It is a lower bound unless Complete is true.
	Wrong    int64 `json:"wrong"`
	Complete bool  `json:"complete"`
	// Faults describes the first of them.
	Faults []Fault `json:"faults"`
}

// A Fault is one wrong entry. Its keys are escaped.
type Fault struct {
	// Kind is "missing", "stale" or "changed".
	Kind     string `json:"kind"`
	DataRow  string `json:"data_row"`
	IndexRow string `json:"index_row,omitempty"` // empty if the index cannot hold the data row
	Detail   string `json:"detail,omitempty"`
}

// String describes the fault in one line.
func (f Fault) String() string {
	switch {
	case f.IndexRow == "":
		return fmt.Sprintf("missing: data row %s has a key or a value that this index cannot hold", f.DataRow)
	case f.Kind == "missing":
		return fmt.Sprintf("missing: data row %s is not in index row %s", f.DataRow, f.IndexRow)
	case f.DataRow == "":
		return fmt.Sprintf("stale:   index row %s has an entry without a key", f.IndexRow)
	case f.Kind == "stale":
		return fmt.Sprintf("stale:   index row %s names data row %s, which does not have that value", f.IndexRow, f.DataRow)
	}
	return fmt.Sprintf("changed: index row %s, data row %s: %s", f.IndexRow, f.DataRow, f.Detail)
}

// Verify compares the entries that data calls for, as of an instant, with those
// that the index has. Timestamps and the order within a list play no part.
// Begin is told about how many cells options.Progress will report.
func (d *Definition) Verify(ctx context.Context, data, index *source.Table, asOf int64, options verify.Options, begin func(cells int64)) (*Verdict, error) {
	want, got, cells, err := d.sides(ctx, data, index, asOf, options.Workers)
	if err != nil {
		return nil, err
	}
	if d.Style == Rows {
		begin(2 * cells)
	} else {
		begin(0) // the lengths of the lists are not known
	}
	c, err := verify.Compare(ctx, want, got, options)
	if err != nil {
		return nil, err
	}
	return d.verdictOf(c)
}

// VerifyChanges is Verify for what has changed in either table since the two were found to agree.
func (d *Definition) VerifyChanges(ctx context.Context, data, index verify.Snapshots, asOf int64, options verify.Options) (*Verdict, error) {
	var changes [2]verify.Changes
	for i, snapshots := range []verify.Snapshots{data, index} {
		var err error
		changes[i], err = snapshots.Changes(ctx, asOf, func(table *source.Table, asOf int64) (verify.Scan, error) { return d.scanner(table, asOf, i == 1) })
		if err != nil {
			return nil, err
		}
	}
	c, err := verify.CompareChanges(ctx, changes[0], changes[1], options)
	if err != nil {
		return nil, err
	}
	return d.verdictOf(c)
}

func (d *Definition) verdictOf(c *verify.Comparison) (*Verdict, error) {
	verdict := &Verdict{Equal: c.Equal, Expected: c.Source.Rows, Entries: c.Target.Rows, Wrong: c.DifferingRows, Complete: c.Complete, Faults: []Fault{}}
	for _, difference := range c.Differences {
		f, err := d.faultOf(difference)
		if err != nil {
			return nil, err
		}
		verdict.Faults = append(verdict.Faults, f)
	}
	return verdict, nil
}

// EachFault is Verify without its limit: visit gets the data key and the index row
// of every wrong entry. The row is empty if the index cannot hold the data row.
func (d *Definition) EachFault(ctx context.Context, data, index *source.Table, asOf int64, options verify.Options, visit func(key, row []byte) error) error {
	want, got, _, err := d.sides(ctx, data, index, asOf, options.Workers)
	if err != nil {
		return err
	}
	return verify.EachDiffering(ctx, want, got, options, func(pair []byte) error { return visit(splitPair(pair)) })
}

func splitPair(pair []byte) (key, row []byte) {
	row, key, _ = bytes.Cut(pair, []byte{0, 0})
	return key, bytes.ReplaceAll(row, []byte{0, 0xFF}, []byte{0})
}

func (d *Definition) faultOf(difference verify.Difference) (Fault, error) {
	pair, err := cell.Unescape(difference.TargetRow)
	key, row := splitPair(pair)
	f := Fault{Kind: difference.Kind, DataRow: cell.Escape(key), IndexRow: cell.Escape(row)}
	switch {
	case f.Kind == "extra":
		f.Kind = "stale"
	case f.Kind == "changed" && d.Style == List:
		f.Detail = "the list has the key more than once"
	case f.Kind == "changed":
		f.Detail = "a covered column differs"
	}
	return f, err
}

// sides returns the entries that the data calls for, those that the index has, and the index's number of cells.
func (d *Definition) sides(ctx context.Context, data, index *source.Table, asOf int64, workers int) (want, got verify.Side, cells int64, err error) {
	if want, _, err = d.side(ctx, data, asOf, workers, false); err == nil {
		got, cells, err = d.side(ctx, index, asOf, workers, true)
	}
	return want, got, cells, err
}

func (d *Definition) side(ctx context.Context, table *source.Table, asOf int64, workers int, stored bool) (side verify.Side, cells int64, err error) {
	survey, err := table.Survey(ctx)
	if err != nil {
		return side, 0, err
	}
	if side.Scan, err = d.scanner(table, asOf, stored); err != nil {
		return side, 0, err
	}
	side.Ranges, err = table.Ranges(ctx, max(survey.Total.StoredBytes/int64(8*workers), 1<<20))
	return side, survey.Total.Cells, err
}

// scanner reads the entries that an index has stored, or else those that its data calls for.
func (d *Definition) scanner(table *source.Table, asOf int64, stored bool) (verify.Scan, error) {
	columns := d.storedColumns()
	scan := func(ctx context.Context, start, stop []byte) cell.Scanner {
		return table.Scan(ctx, source.ScanOptions{Start: start, Stop: stop, AsOf: asOf, Columns: names(columns)})
	}
	if !stored {
		chain, err := d.Chain(table.Schema, asOf)
		if err != nil {
			return nil, err
		}
		columns = d.Columns()
		scan = func(ctx context.Context, start, stop []byte) cell.Scanner {
			return chain.Scan(ctx, transform.TableInput{Table: table}, start, stop)
		}
	}
	return func(ctx context.Context, start, stop []byte) verify.Stream {
		cells := scan(ctx, start, stop)
		p := &pairs{row: newRow(d), cells: cells, entries: newEntries(cells, columns), stored: stored}
		p.entries.partial = stored
		p.layout, p.err = d.NewLayout()
		return p
	}, nil
}

// pairs yields each entry of the data or of the index as a row whose key is the
// index row and the data key. So both styles compare alike, without a sort.
type pairs struct {
	row
	cells   cell.Scanner
	entries *Entries
	layout  *Layout
	stored  bool // the cells are the index's

	key     []byte
	list    []byte // the keys that are still to come
	listing bool
	err     error
}

func (p *pairs) Next() bool {
	if p.step() {
		return true
	}
	for p.err == nil && (p.listing || p.entries.Next()) {
		e := p.entries.Entry()
		row, key := e.Key, e.Value
		switch {
		case !p.stored:
			// What cannot be indexed gets no row, and so is reported as missing.
			row, _ = p.layout.row(e.Value, e.Key)
			key = e.Key
		case p.layout.style == Rows:
		case len(e.Value) == 0:
			continue
		case p.listing:
			key, p.list, p.listing = bytes.Cut(p.list, []byte{separator})
		default:
			key, p.list, p.listing = bytes.Cut(e.Value, []byte{separator})
		}
		p.key = append(append(appendEscaped(p.key[:0], row), 0, 0), key...)
		p.set(p.key, &Entry{Covered: e.Covered}, math.MinInt64)
		return true
	}
	return false
}

func (p *pairs) Origin() []byte { return p.entries.Entry().Key }

func (p *pairs) Close() { p.cells.Close() }

func (p *pairs) Err() error { return cmp.Or(p.err, p.entries.Err()) }
