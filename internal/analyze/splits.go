package analyze

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

const (
	// stretchesPerRegion is how finely the indexes are asked to divide a region.
	stretchesPerRegion = 64
	// leastDraws and leastWrites are what a region needs of a sample for its size to be near the mean.
	leastDraws  = 8
	leastWrites = 100
)

// A Cut is a set of split keys.
type Cut struct {
	Keys [][]byte
	// Asked is the number of regions wanted, which few rows cannot always give.
	Asked int
	// Rough says that the sample is too small for so many regions.
	Rough bool

	storedBytes int64 // of the table
}

// Splits cuts a table into regions of equal bytes of cells under a key. Of the
// options it ignores Try.
func Splits(ctx context.Context, table *source.Table, key *expr.Expr, o Options) (*Cut, error) {
	rows, result, err := weighRows(ctx, table, key, o, stretchesPerRegion)
	if err != nil {
		return nil, err
	}
	if len(key.Buckets()) > 0 {
		result.Keys = cutAtBuckets(rows, result.Asked, key.Buckets())
	} else {
		result.Keys = cut(rows, result.Asked)
	}
	return result, nil
}

// weighRows returns sorted rows that each stand for the bytes up to the next, and a Cut that lacks its keys.
// Fineness is how many of them a region should get from the indexes.
func weighRows(ctx context.Context, table *source.Table, key *expr.Expr, o Options, fineness int) ([]write, *Cut, error) {
	survey, err := table.Survey(ctx)
	if err != nil {
		return nil, nil, err
	}
	result := &Cut{Asked: o.regionCount(survey, survey.Total.CellBytes), storedBytes: survey.Total.StoredBytes}
	if key.IsIdentity() && !o.Exact && o.Filter == "" && survey.Total.CellBytes > smallTable {
		stretches, err := (&sample{table: table, survey: survey}).stretches(ctx, result.Asked*fineness)
		result.Rough = len(stretches) < result.Asked*leastDraws
		return stretches, result, err
	}
	s, err := takeSample(ctx, table, o)
	if err != nil {
		return nil, nil, err
	}
	result.Asked = o.regionCount(survey, s.cellBytes())
	s.listKeys()
	r, err := s.rekey(ctx, key)
	if _, ok := errors.AsType[*keyError](err); ok {
		return nil, nil, fault.Newf(fault.ErrPermanent, "the key does not suit %w", err)
	} else if err != nil {
		return nil, nil, err
	} else if r.collision != "" {
		return nil, nil, fault.Newf(fault.ErrPermanent, "%s; keep the old key in the new one", r.collision)
	}
	rows := mergeRows(r.writes)
	if s.exact && !s.whole {
		if err := s.reweigh(ctx, key, rows); err != nil {
			return nil, nil, err
		}
	}
	result.Rough = !s.whole && (len(rows) < result.Asked*leastWrites || !s.exact && len(s.probes) < result.Asked*leastDraws && r.keepsNeighbours())
	return rows, result, nil
}

// stretches divides the table into about n, by its indexes alone.
func (s *sample) stretches(ctx context.Context, n int) (stretches []write, err error) {
	ranges, err := s.ranges(ctx, s.survey.Total.StoredBytes/int64(n))
	for _, r := range ranges {
		if size := s.survey.Regions[r.Region]; r.StoredBytes > 0 {
			stretches = append(stretches, write{row: r.Start, bytes: float64(r.StoredBytes) / float64(size.StoredBytes) * float64(size.CellBytes)})
		}
	}
	return stretches, err
}

// keepsNeighbours reports whether rows of one block mostly stay side by side, so
// that they say no more than one of them would.
func (r *rekeyed) keepsNeighbours() bool { return countDraws(r.writes) < len(r.writes)/2 }

// reweigh reads the table again, to give each of the sorted rows the true bytes
// from it up to the next. A cut between them is then off by one such step at most.
func (s *sample) reweigh(ctx context.Context, key *expr.Expr, rows []write) error {
	ranges, err := s.ranges(ctx, s.scanSize())
	if err != nil || len(rows) == 0 {
		return err
	}
	var grid layout
	for _, w := range rows[1:] {
		grid = append(grid, w.row)
	}
	sums := make([]atomic.Int64, len(rows))
	err = s.scanEach(ctx, ranges, key, func(_ int, cells *transform.Rekeyer) error {
		var step int
		for cells.Next() {
			if cells.NewRow() {
				step = grid.find(cells.Cell().Row)
			}
			sums[step].Add(int64(cellBytes(cells.Cell())))
		}
		return cells.Err()
	})
	for i := range rows {
		rows[i].bytes = float64(sums[i].Load())
	}
	return err
}
