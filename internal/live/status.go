package live

import (
	"context"
	"errors"

	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
)

// A status is the table as it is just now.
type status struct {
	schema  *snapshot.Schema // nil if there is no table
	regions []hbase.Region
	empty   bool
}

func (t *Target) status(ctx context.Context) (s status, err error) {
	if err := t.Client.CheckEnabled(ctx, t.URL.Table); errors.Is(err, hbase.ErrNoTable) {
		return status{empty: true}, nil
	} else if err != nil {
		return s, err
	}
	if s.schema, err = t.Client.Schema(ctx, t.URL.Table); err != nil {
		return s, err
	}
	if s.regions, err = t.Client.Regions(ctx, t.URL.Table); err != nil {
		return s, err
	}
	// Raw, because a table of nothing but markers would hide what is loaded.
	first := t.Client.Scan(ctx, t.URL.Table, hbase.ScanOptions{Raw: true, KeysOnly: true, RowsHint: 1})
	defer first.Close()
	s.empty = !first.Next()
	return s, first.Err()
}

func (s status) String() string {
	switch {
	case s.schema == nil:
		return "absent"
	case s.empty:
		return "empty"
	}
	return "holds data"
}

// Exists reports whether the table is there.
func (t *Target) Exists(ctx context.Context) (bool, error) { return t.Client.Exists(ctx, t.URL.Table) }

// Look returns the table's schema, which is nil if there is no table, and whether it holds nothing.
func (t *Target) Look(ctx context.Context) (schema *snapshot.Schema, empty bool, err error) {
	s, err := t.status(ctx)
	return s.schema, s.empty, err
}
