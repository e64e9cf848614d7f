package endpoint

import (
	"cmp"
	"context"
	"slices"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/filter"
	"github.com/hshift/hshift/internal/rows/transform"
)

// NoteAssumptions says for which keys an inverse is right.
func (s *Session) NoteAssumptions(assumptions []string) {
	for _, assumption := range assumptions {
		s.Notef("this assumes that in each old row, %s", assumption)
	}
}

// findOldKeys also tells the user what the result costs, and what it rests on.
func (s *Session) findOldKeys(r *Reader, old ...cell.Range) (*transform.OldKeys, error) {
	keys, err := transform.FindOldKeys(r.Schema, old...)
	if err != nil {
		return nil, err
	}
	s.NoteAssumptions(keys.Assumes)
	if keys.FullScan != "" {
		s.Notef("reading the whole table, since %s", keys.FullScan)
	}
	return keys, nil
}

// ScanOldKeys returns the rows whose keys, before a migration, lay in a range.
func (s *Session) ScanOldKeys(ctx context.Context, r *Reader, old cell.Range) (cell.Scanner, error) {
	if r.cells.filter != nil && r.cells.filter.SpansRows() {
		return nil, filter.ErrSpansRows
	}
	keys, err := s.findOldKeys(r, old)
	if err != nil {
		return nil, err
	}
	if keys.Order != expr.OrderKept {
		s.Notef("the rows do not come in the order of their old keys")
	}
	if r.cells.Reversed {
		slices.Reverse(keys.Scans)
	}
	return &testedRows{Scanner: &rangesScanner{ranges: keys.Scans, scan: func(rows cell.Range) cell.Scanner { return r.Scan(ctx, rows) }}, test: keys.Test()}, nil
}

// testedRows leaves out the rows that fail a test.
type testedRows struct {
	cell.Scanner
	test   func(row []byte) (bool, error)
	wanted bool // the current row
	err    error
}

func (t *testedRows) Next() bool {
	for t.err == nil && t.Scanner.Next() {
		if t.NewRow() {
			t.wanted, t.err = t.test(t.Cell().Row)
		}
		if t.wanted {
			return true
		}
	}
	return false
}

func (t *testedRows) Err() error { return cmp.Or(t.err, t.Scanner.Err()) }
