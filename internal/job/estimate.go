package job

import (
	"context"
	"io"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/rows/aggregate"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

// An Estimate is what the source's metadata and a sample of its rows foretell.
type Estimate struct {
	Regions      int   `json:"regions"`
	SourceCells  int64 `json:"source_cells"`
	CellBytes    int64 `json:"cell_bytes"`    // of the target, before encoding and compression
	SortBytes    int64 `json:"sort_bytes"`    // of the runs, in memory
	ScratchBytes int64 `json:"scratch_bytes"` // of the runs, compressed
	TargetBytes  int64 `json:"target_bytes"`
	// Examples are keys of the sample, escaped.
	Examples []KeyChange `json:"examples"`
}

// A KeyChange is a row's key in the source and in the target.
type KeyChange struct {
	Old string `json:"old"`
	New string `json:"new"`
}

const (
	sampleRanges   = 8
	sampleBytes    = 256 << 10 // of each range
	sampleCells    = 100_000   // the most to read of a range for those
	sampleExamples = 3
)

// A sample is the first rows of some ranges, sent the way of all rows.
type sample struct {
	buffer       *sorter.Buffer
	read, passed int64 // cells
	oldBytes     int64 // of the visible cells under their old keys
	newBytes     int64
	examples     []KeyChange
	nameOf       func(origin []byte) string
}

// estimate also finds most keys that do not fit the expression before the long work.
func (p *Plan) estimate(ctx context.Context, o Options, key *expr.Expr, chain *transform.Chain, ranges []source.Range, total source.Size) error {
	p.Estimate = Estimate{SourceCells: total.Cells, CellBytes: total.CellBytes, TargetBytes: total.StoredBytes, Examples: []KeyChange{}}
	if !p.Sorts && !chain.ChangesCells() {
		return nil
	}
	if p.Settings.Groups() {
		return p.estimateGroups(ctx, o, chain, ranges)
	}
	s := sample{buffer: sorter.NewBuffer(4 * sampleRanges * sampleBytes), nameOf: p.nameOf}
	for i := 0; i < len(ranges); i += 1 + len(ranges)/sampleRanges {
		rows := chain.Sample(ctx, o.Source, ranges[i].Start, ranges[i].Stop, sampleCells)
		err := s.take(rows, p.newPacker(familyNames(chain.Schema()), p.collisions(key), s.add))
		rows.Close()
		if err != nil {
			return err
		}
	}
	sortBytes := int64(s.buffer.Size())
	var run sorter.RunWriter
	run.Reset(io.Discard, true)
	if err := s.buffer.Drain(&run); err != nil {
		return err
	}
	stats, err := run.Finish()
	if err != nil || stats.Weight == 0 {
		if s.read > 0 && chain.ChangesCells() {
			p.Estimate.CellBytes, p.Estimate.TargetBytes = 0, 0
		}
		return err
	}
	scale := func(n, by, over int64) int64 { return int64(float64(n) * float64(by) / float64(over)) }
	e := &p.Estimate
	e.TargetBytes = scale(total.StoredBytes, s.passed, s.read)
	e.CellBytes = scale(scale(total.CellBytes, s.passed, s.read), s.newBytes, s.oldBytes)
	if p.Text != nil {
		e.TargetBytes = e.CellBytes
		if o.Compression != "" && o.Compression != "NONE" {
			e.TargetBytes = scale(e.CellBytes, stats.Size, stats.Weight)
		}
	}
	if o.Index != nil {
		// Entries are not like the cells of the source, whose size therefore says nothing.
		e.CellBytes = scale(total.Cells, s.newBytes, s.read)
		e.TargetBytes = scale(e.CellBytes, stats.Size, stats.Weight)
	}
	if p.Sorts {
		e.SortBytes, e.ScratchBytes = scale(e.CellBytes, sortBytes, stats.Weight), scale(e.CellBytes, stats.Size, stats.Weight)
		e.Examples = s.examples
	}
	return nil
}

func (s *sample) add(r *sorter.Record) error {
	s.buffer.Add(r) // a sample needs no more than fits
	return nil
}

func (s *sample) take(rows *transform.Rekeyer, packer *record.Packer) error {
	for limit := s.newBytes + sampleBytes; s.newBytes < limit && rows.Next(); {
		c := rows.Cell()
		if rows.NewRow() {
			if len(s.examples) < sampleExamples {
				s.examples = append(s.examples, KeyChange{s.nameOf(rows.Origin()), cell.Escape(c.Row)})
			}
			if err := packer.StartRow(c.Row, rows.Origin()); err != nil {
				return err
			}
		}
		if err := packer.Add(c); err != nil {
			return err
		}
		s.passed++
		s.newBytes += record.Weight(c)
		s.oldBytes += record.Weight(c) - int64(len(c.Row)-len(rows.Origin()))
	}
	s.read += rows.Counts().Read
	if err := rows.Err(); err != nil {
		return err
	}
	return packer.Flush()
}

// cellsIn returns about how many cells have that many bytes, for showing progress.
func (p *Plan) cellsIn(cellBytes int64) int64 {
	return int64(float64(cellBytes) / float64(max(p.Estimate.CellBytes, 1)) * float64(p.Estimate.SourceCells))
}

// estimateGroups goes by how far a sample combines. A larger one would mostly
// combine further, so this errs on the high side.
func (p *Plan) estimateGroups(ctx context.Context, o Options, chain *transform.Chain, ranges []source.Range) error {
	var read, size int64
	e := &p.Estimate
	for i := 0; i < len(ranges); i += 1 + len(ranges)/sampleRanges {
		rows := chain.Sample(ctx, o.Source, ranges[i].Start, ranges[i].Stop, sampleCells/4)
		err := aggregate.Pack(chain, rows, 1<<20, func(r *sorter.Record) error {
			size += r.Weight + int64(len(r.Tie))
			return nil
		})
		read += rows.Counts().Read
		rows.Close()
		if err != nil {
			return err
		}
	}
	e.SortBytes = int64(float64(size) / float64(max(read, 1)) * float64(e.SourceCells))
	e.TargetBytes, e.CellBytes, e.ScratchBytes = min(e.TargetBytes, e.SortBytes), e.SortBytes, e.SortBytes/2
	return nil
}
