// Package analyze says whether a table is skewed and why, and tries other keys
// on its rows.
//
// All rests on a sample of writes, each weighted by the bytes that it stands
// for. A large table is sampled by blocks (draw.go, newest.go), a small one is
// read (readall.go). docs/analyze.md has the method and its limits.
package analyze

import (
	"context"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/table/source"
)

const (
	// A table with fewer than fewRegions is judged as if it had usualRegions,
	// since any key looks even on one region.
	fewRegions   = 4
	usualRegions = 8
	// More than manyRegions are too many if the mean one has less than 1/tinyRegion of the maximum file size.
	manyRegions = 20
	tinyRegion  = 1024
)

// Options say what to analyze a table for.
type Options struct {
	// Exact reads every cell, however large the table.
	Exact bool
	// Filter, in the shell's language, leaves only the cells that a migration with it would move. It implies Exact.
	Filter string
	// Regions, else RegionSize in bytes of cells, says how the new table is cut.
	// By default it gets as many regions as it has, or more if its size needs them.
	Regions    int
	RegionSize int64
	// MaxFileSize is the size above which HBase splits a region.
	MaxFileSize int64
	// Try holds the user's own keys.
	Try []Trial
}

// A Trial is a key to try. Without Splits it gets regions of equal size.
type Trial struct {
	Key    *expr.Expr
	Splits [][]byte
	name   string // of its Candidate
}

// An analysis holds what the steps of Analyze have learnt so far.
type analysis struct {
	Options
	*sample
	shape   shape
	regions int // of the new table
	bands   bands
}

// Analyze diagnoses a table. The same table and options give the same report.
func Analyze(ctx context.Context, table *source.Table, o Options) (*Report, error) {
	s, err := takeSample(ctx, table, o)
	if err != nil {
		return nil, err
	}
	return diagnose(ctx, s, o)
}

func diagnose(ctx context.Context, s *sample, o Options) (_ *Report, err error) {
	a := &analysis{Options: o, sample: s, shape: findShape(s.writes, s.table.Schema)}
	a.regions = a.newRegions()
	r := &Report{Table: s.table.Schema.Name.String(), Shape: a.shape.Shape, NewRegions: a.regions, ManagedBy: a.managedBy()}
	if r.Newest, err = a.findNewest(ctx); err != nil {
		return nil, err
	}
	if r.WidestRows, err = s.widestRows(ctx); err != nil {
		return nil, err
	}
	a.bands = newBands(s.writes)
	r.Sample = Sample{Exact: s.exact, Blocks: s.blocks, Writes: len(s.writes)}
	r.Times, r.Prefixes = a.bands.edges, a.heavyPrefixes()
	a.describeToday(r)
	if r.Candidates, err = a.advise(ctx, r.WidestRows); err != nil {
		return nil, err
	}
	a.judge(r)
	return r, nil
}

// newRegions is regionCount, with fewer regions in place of tiny ones, and as many for each bucket of OpenTSDB's salt.
func (a *analysis) newRegions() int {
	regions := a.regionCount(a.survey, a.cellBytes())
	if a.hasTinyRegions() {
		regions = max(a.regionCount(&source.Survey{}, a.cellBytes()), a.shape.Buckets)
	}
	if a.shape.Kind == OpenTSDB && a.Regions == 0 && a.RegionSize == 0 {
		regions = (regions + tsdbBuckets - 1) / tsdbBuckets * tsdbBuckets
	}
	return regions
}

// hasTinyRegions reports whether there are more regions than the table has a use for, unless the user has said how many it shall have.
func (a *analysis) hasTinyRegions() bool {
	n := len(a.survey.Regions)
	return a.Regions == 0 && a.RegionSize == 0 && n > max(manyRegions, a.shape.Buckets) && a.survey.Total.StoredBytes/int64(n) < a.MaxFileSize/tinyRegion
}

func (a *analysis) managedBy() string {
	switch {
	case transform.IsPhoenix(a.table.Schema):
		return "phoenix"
	case a.shape.tsdb:
		return "opentsdb"
	}
	return ""
}

func (o Options) regionCount(survey *source.Survey, cellBytes int64) int {
	bySize := func(size int64) int { return int(max(cellBytes-1, 0)/max(size, 1) + 1) }
	switch {
	case o.Regions > 0:
		return o.Regions
	case o.RegionSize > 0:
		return bySize(o.RegionSize)
	case len(survey.Regions) < fewRegions:
		return max(usualRegions, bySize(o.MaxFileSize/2))
	}
	return max(len(survey.Regions), bySize(o.MaxFileSize/2))
}

// describeToday fills in the regions as they are.
func (a *analysis) describeToday(r *Report) {
	today := layoutOf(a.table)
	for i, size := range a.survey.Regions {
		info := a.table.Regions[i]
		r.Regions = append(r.Regions, Region{
			Start: cell.Escape(info.Start), End: cell.Escape(info.End),
			Files: size.Files, StoredBytes: size.StoredBytes, Rows: a.rows[i],
		})
		r.Rows += a.rows[i]
	}
	r.Files, r.StoredBytes = a.survey.Total.Files, a.survey.Total.StoredBytes
	r.Today = Outcome{
		StoredRatio: ratio(float64(r.largestRegion()), float64(r.StoredBytes), len(r.Regions)),
		Newest:      today.balance(a.newest), Heat: a.bands.heat(today, a.writes),
	}
	total := totalBytes(a.newest)
	for _, w := range a.newest {
		r.Regions[today.find(w.row)].NewestShare += w.bytes / total
	}
}

// ratio returns how many times the mean of n parts one of them is.
func ratio(part, total float64, n int) float64 {
	if total == 0 {
		return 1
	}
	return part / total * float64(n)
}
