package job

import (
	"context"

	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/rows/verify"
)

// read sorts a range of the source into runs.
func (a *attempt) read(ctx context.Context) error {
	buffer, giveBack := a.memory.buffer()
	defer giveBack()
	defer buffer.Reset()
	var writer sorter.RunWriter
	spill := func() error {
		if buffer.Size() == 0 {
			return nil
		}
		return a.writeRun(ctx, a.memory.reserve(int64(buffer.Size())), &writer, buffer.Drain)
	}
	whenFull := func() error {
		defer a.memory.collectGarbage()
		return spill()
	}
	sort := func(r *sorter.Record) error { return buffer.AddOrSpill(r, whenFull) }

	rows := a.scan(ctx, a.task.Start, a.task.Stop)
	defer rows.Close()
	fill := a.pack
	if !a.plan.Sorts {
		fill = a.weigh
	} else if a.plan.ByRows {
		fill = a.packRows
	} else if a.plan.Settings.Groups() {
		fill = a.group
	}
	if err := a.scatter(func(emit func(*sorter.Record) error) error { return fill(rows, emit) }, sort); err != nil {
		return err
	}
	a.report(rows.Counts().Read)
	return spill()
}

// packRows turns all rows into packed rows. Only the first cell of a plain one is decoded.
func (a *attempt) packRows(rows *transform.Rekeyer, emit func(*sorter.Record) error) error {
	var hasher verify.Hasher
	var packer *record.Packer
	var weight int64
	packer = record.NewRowPacker(a.families, a.collisions, func(r *sorter.Record) error {
		if !a.plan.Settings.NoVerify {
			a.result.Sent.Add(hasher.DigestRow(packer.Row()))
		}
		if weight += r.Weight; weight >= reportBytes {
			a.report(rows.Counts().Read)
			weight = 0
		}
		return emit(r)
	})
	for rows.Next() {
		c := rows.Cell()
		if rows.NewRow() {
			a.result.Rows++
			if err := packer.StartRow(c.Row, rows.Origin()); err != nil {
				return err
			}
		}
		if err := packer.AddAndSkip(c, rows); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	a.result.Ledger = ledgerOf(rows)
	return packer.Flush()
}

// pack turns all rows into records of cells.
func (a *attempt) pack(rows *transform.Rekeyer, emit func(*sorter.Record) error) error {
	packer := record.NewPacker(a.families, a.collisions, emit)
	var hasher verify.Hasher
	digest := !a.plan.Settings.NoVerify
	for n := 1; rows.Next(); n++ {
		c, newRow := rows.Cell(), rows.NewRow()
		if newRow {
			a.result.Rows++
			if err := packer.StartRow(c.Row, rows.Origin()); err != nil {
				return err
			}
		}
		if err := packer.Add(c); err != nil {
			return err
		}
		if digest {
			a.result.Sent.Add(hasher.Digest(c, newRow))
		}
		if n%reportEvery == 0 {
			a.report(rows.Counts().Read)
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	a.result.Ledger = ledgerOf(rows)
	return packer.Flush()
}

// weigh serves a job that keeps its keys but not its boundaries. Its records
// carry no cells, only the weight of a stretch of rows, for the cut to go by.
func (a *attempt) weigh(rows *transform.Rekeyer, emit func(*sorter.Record) error) error {
	const stretchesPerRegion = 1000
	size := a.plan.Estimate.CellBytes / int64(a.plan.Estimate.Regions) / stretchesPerRegion
	var stretch sorter.Record
	var total int64
	// Stages may leave far less than the estimate, so then the stretches begin small.
	inexact := a.chain.ChangesCells()
	for n := 1; rows.Next(); n++ {
		c := rows.Cell()
		if rows.NewRow() && (stretch.Weight > size || inexact && stretch.Weight > total/int64(a.plan.Estimate.Regions)/stretchesPerRegion*4) {
			if err := emit(&stretch); err != nil {
				return err
			}
			total, stretch.Weight = total+stretch.Weight, 0
		}
		if stretch.Weight == 0 {
			stretch.Key = append(stretch.Key[:0], c.Row...)
		}
		stretch.Weight += record.Weight(c)
		if n%reportEvery == 0 {
			a.report(rows.Counts().Read)
		}
	}
	if err := rows.Err(); err != nil || stretch.Weight == 0 {
		return err
	}
	return emit(&stretch)
}
