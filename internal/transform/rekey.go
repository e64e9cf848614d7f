// Package transform changes rows on their way from source to target, and
// derives the target's schema from the source's.
package transform

import (
	"bytes"
	"context"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/expr"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/source"
)

// Rows is a cell.Iterator that knows where rows begin. Each row's cells are
// together and in order; the rows themselves need not be.
type Rows interface {
	cell.Iterator
	// NewRow reports whether the current cell is the first of its row.
	NewRow() bool
}

// A Rekeyer yields a source's Rows under their new keys, in the order of the old.
type Rekeyer struct {
	scanner *source.Scanner
	key     *expr.Evaluator // nil if the key stays
	columns *lookahead      // nil unless the key reads columns
	cell    cell.Cell
	row     []byte
	err     error
}

// Rekey scans a table and gives its rows the key. Close the result.
func Rekey(ctx context.Context, table *source.Table, options source.ScanOptions, key *expr.Expr) *Rekeyer {
	r := &Rekeyer{scanner: table.Scan(ctx, options)}
	if !key.IsIdentity() {
		r.key = key.NewEvaluator()
	}
	if columns := key.Columns(); len(columns) > 0 {
		r.columns = newLookahead(ctx, table, options, columns)
	}
	return r
}

// Next implements cell.Iterator.
func (r *Rekeyer) Next() bool {
	if r.err != nil || !r.scanner.Next() {
		return false
	}
	r.cell = *r.scanner.Cell()
	if r.key == nil {
		return true
	}
	if r.scanner.NewRow() {
		if r.err = r.newKey(r.cell.Row); r.err != nil {
			return false
		}
	}
	r.cell.Row = r.row
	return true
}

func (r *Rekeyer) newKey(old []byte) (err error) {
	var values [][]byte
	if r.columns != nil {
		if values, err = r.columns.of(old); err != nil {
			return err
		}
	}
	key, err := r.key.Eval(old, values)
	if err != nil {
		return fault.Newf(fault.ErrKey, "row %s has no new key: %w", cell.Escape(old), err)
	}
	// The key may point into the scanner's buffer, which a wide row outlasts.
	r.row = append(r.row[:0], key...)
	return nil
}

// Cell implements cell.Iterator.
func (r *Rekeyer) Cell() *cell.Cell { return &r.cell }

// NewRow implements Rows.
func (r *Rekeyer) NewRow() bool { return r.scanner.NewRow() }

// Origin returns the current row's old key, valid as long as the current cell.
func (r *Rekeyer) Origin() []byte { return r.scanner.Cell().Row }

// Counts returns what the source has read and hidden so far.
func (r *Rekeyer) Counts() source.Counts { return r.scanner.Counts() }

// Err implements cell.Iterator.
func (r *Rekeyer) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.scanner.Err()
}

// Close releases the source's files.
func (r *Rekeyer) Close() {
	r.scanner.Close()
	if r.columns != nil {
		r.columns.scanner.Close()
	}
}

// A lookahead reads the columns that a key needs with a cursor of its own, so
// that no row has to be held in memory until its key is known.
type lookahead struct {
	scanner *source.Scanner
	columns []expr.Column
	buffers [][]byte
	values  [][]byte
	more    bool
}

func newLookahead(ctx context.Context, table *source.Table, main source.ScanOptions, columns []expr.Column) *lookahead {
	l := &lookahead{columns: columns, values: make([][]byte, len(columns))}
	options := source.ScanOptions{Start: main.Start, Stop: main.Stop, AsOf: main.AsOf, Versions: 1}
	for _, c := range columns {
		options.Columns = append(options.Columns, string(c.Family)+":"+string(c.Qualifier))
		l.buffers = append(l.buffers, []byte{}) // not nil, which stands for a missing column
	}
	l.scanner = table.Scan(ctx, options)
	l.more = l.scanner.Next()
	return l
}

// of returns the newest value of each column. It must be asked for every row in turn.
func (l *lookahead) of(row []byte) ([][]byte, error) {
	clear(l.values)
	for ; l.more && bytes.Equal(l.scanner.Cell().Row, row); l.more = l.scanner.Next() {
		c := l.scanner.Cell()
		for i, column := range l.columns {
			if bytes.Equal(c.Qualifier, column.Qualifier) && bytes.Equal(c.Family, column.Family) {
				l.buffers[i] = append(l.buffers[i][:0], c.Value...)
				l.values[i] = l.buffers[i]
			}
		}
	}
	return l.values, l.scanner.Err()
}
