package live

import (
	"context"
	"slices"
	"strings"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/index"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// Labels is what the user vouches for about the source's visibility labels, if anything.
type Labels string

// What a user can vouch for.
const (
	// SameLabels says that the target's cluster gives each label the number that the source's does.
	SameLabels Labels = "same"
	// NoLabels says that no cell of the source has a label.
	NoLabels Labels = "none"
)

// CheckScannable refuses to copy a table by a scan that would silently leave cells out.
func (t *Table) CheckScannable(ctx context.Context, labels Labels) error {
	if !t.Client.AtLeast(1, 2) {
		return nil
	}
	guards, err := t.Client.Guards(ctx)
	switch {
	case err != nil:
		return err
	case guards.Labels && labels != NoLabels:
		return fault.Newf(fault.ErrUnsupported, "the cluster of table %s enforces visibility labels, so a scan would lose the labels and leave out the cells that user %s may not see; "+
			"leave out --via scan, or pass --labels none if no cell of the table has a label", t.URL.Table, t.Client.User())
	case guards.Grants && t.Client.AtLeast(2, 2):
		return t.Client.CheckReadsAll(ctx, t.URL.Table)
	}
	return nil
}

// CheckIndexable refuses to index, by way of a scan, values that labels or cell ACLs protect.
func (t *Table) CheckIndexable(ctx context.Context, d *index.Definition, labels Labels) error {
	if err := t.CheckScannable(ctx, labels); err != nil || d.Unprotected {
		return err
	}
	schema, err := t.Client.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	inputs, err := d.Inputs(schema)
	if err != nil {
		return err
	}
	// A server refuses the name of a family that only --set makes.
	columns := slices.DeleteFunc(inputs.Columns, func(column string) bool {
		family, _, _ := strings.Cut(column, ":")
		return schema.Family(family) == nil
	})
	cells := t.Client.Scan(ctx, t.URL.Table, hbase.ScanOptions{Start: inputs.Start, Stop: inputs.Stop, Columns: columns})
	defer cells.Close()
	return source.CheckEach(cells, d.CheckCell)
}

// refuseGuarded fails for a cell that would be open to more users without its tags.
func (t *Table) refuseGuarded(c *cell.Cell) error {
	if acl, label := source.Guards(c.Tags); acl || label {
		return fault.Newf(fault.ErrUnsupported, "row %s of table %s has a cell ACL or a visibility label, which --via scan would lose; leave out --via scan, so that they travel with their cells",
			cell.Escape(c.Row), t.URL.Table)
	}
	return nil
}

// CheckLabels refuses labelled cells from another cluster. A cell holds only
// its labels' numbers, which each cluster hands out for itself.
func (t *Target) CheckLabels(ctx context.Context, table *source.Table, raw bool, workers int) error {
	if !t.IsForeign(table) {
		return nil
	}
	survey, err := table.Survey(ctx)
	if err != nil {
		return err
	}
	scan, tagged := survey.Tagged(source.ScanOptions{Raw: raw})
	if !tagged || neverHadLabels(ctx, table) {
		return nil
	}
	t.Note("looking for visibility labels among the source's tags; --labels none skips this")
	return table.CheckCells(ctx, survey, scan, workers, func(c *cell.Cell) error {
		if source.Labelled(c) {
			return ErrForeignLabel(c.Row)
		}
		return nil
	})
}

// IsForeign reports whether a table lies outside the cluster's root.
func (t *Target) IsForeign(table *source.Table) bool { return !t.rootDir.Contains(table.Path) }

// ErrForeignLabel returns the refusal of a foreign row with a visibility label.
func ErrForeignLabel(row []byte) error {
	return fault.Newf(fault.ErrUnsupported, "row %s has a visibility label, and the source lies outside the target's cluster, where the label's number may mean another label or none; "+
		"pass --labels same if both clusters have the same hbase:labels", cell.Escape(row))
}

// neverHadLabels reports whether a snapshot lies in the root of a cluster that has no hbase:labels.
func neverHadLabels(ctx context.Context, table *source.Table) bool {
	system, _ := table.Path.Parent().Parent().Join(snapshot.DataDir, "hbase").List(ctx) // if that fails, the cells are looked at
	has := func(name string) bool {
		return slices.ContainsFunc(system, func(e storage.Entry) bool { return e.Name == name })
	}
	return table.Kind == source.Snapshot && has("meta") && !has("labels")
}
