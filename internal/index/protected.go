package index

import (
	"context"
	"fmt"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/table/source"
)

// CheckCell refuses to index a value that a label or an ACL protects, since entries carry neither.
func (d *Definition) CheckCell(c *cell.Cell) error {
	acl, label := source.Guards(c.Tags)
	if d.Unprotected || !acl && !label {
		return nil
	}
	guard := "a cell ACL"
	if label {
		guard = "a visibility label"
	}
	return fault.Newf(fault.ErrUnsupported, "column %s of row %s has %s, and the index on %s would show what it protects to all who may read the index; "+
		"index other columns, or build the index with --allow-unprotected-index and guard it as a whole",
		Column{string(c.Family), string(c.Qualifier)}, cell.Escape(c.Row), guard, d.Column)
}

// CheckTable applies CheckCell to the cells of a scan. It reads only families that have tags, and says so to note.
func (d *Definition) CheckTable(ctx context.Context, data *source.Table, scan source.ScanOptions, workers int, note func(string)) error {
	if d.Unprotected {
		return nil
	}
	survey, err := data.Survey(ctx)
	if err != nil {
		return err
	}
	scan, tagged := survey.Tagged(scan)
	if !tagged {
		return nil
	}
	note(fmt.Sprintf("looking for visibility labels and cell ACLs in what the index on %s would show", d.Column))
	return data.CheckCells(ctx, survey, scan, workers, d.CheckCell)
}

// Inputs returns a scan of the cells of the data that can show in the index.
func (d *Definition) Inputs(data *snapshot.Schema) (source.ScanOptions, error) {
	chain, err := d.Chain(data, 0)
	if err != nil {
		return source.ScanOptions{}, err
	}
	return chain.FinalInputs(), nil
}
