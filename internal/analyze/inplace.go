package analyze

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/rows/expr"
	"github.com/hshift/hshift/internal/rows/transform"
	"github.com/hshift/hshift/internal/words"
)

// nearEnough is the share of a region by which a boundary may miss its place, and stay. Moving it would
// rewrite two regions. It also makes a second run keep the boundaries of one that was interrupted.
const nearEnough = 0.03

// An InPlace is a table's boundaries as they are, and as they should be.
type InPlace struct {
	Today, Even [][]byte
	// Deviation is by what share of the mean today's largest or smallest region is off, and Expected the same of the even ones.
	Deviation, Expected float64
	StoredBytes         int64
}

// CutInPlace finds even regions that share as many boundaries as they can with today's.
func CutInPlace(ctx context.Context, s *endpoint.Session, spec Spec) (*InPlace, error) {
	table, err := spec.open(ctx, s)
	if err != nil {
		return nil, err
	}
	rows, c, err := weighRows(ctx, table, expr.Identity, spec.Options, 4*stretchesPerRegion)
	if err != nil {
		return nil, err
	}
	if size := c.storedBytes / int64(c.Asked); size > spec.MaxFileSize {
		return nil, fault.Newf(fault.ErrUsage, "each of %s would hold %s, and HBase splits one above %s; ask for more regions",
			words.Plural(c.Asked, "region"), words.Size(size), words.Size(spec.MaxFileSize))
	}
	p := &InPlace{Today: layoutOf(table), StoredBytes: c.storedBytes}
	if len(rows) == 0 {
		return nil, fault.Newf(fault.ErrUsage, "table %s is empty, so its rows give no split keys; name some with `hshift table split`", table.Schema.Name)
	}
	for _, key := range keepNear(rows, cut(rows, c.Asked), p.Today) {
		if key = transform.RestrictSplit(table.Schema, key); len(key) > 0 {
			p.Even = append(p.Even, key)
		}
	}
	slices.SortFunc(p.Even, bytes.Compare)
	p.Even = slices.CompactFunc(p.Even, bytes.Equal)
	p.Deviation, p.Expected = deviation(rows, p.Today), deviation(rows, p.Even)
	return p, nil
}

// keepNear replaces each of the keys by the nearest of today's, if that is near enough.
func keepNear(rows []write, keys, today layout) layout {
	before := make([]float64, len(rows)+1)
	for i, w := range rows {
		before[i+1] = before[i] + w.bytes
	}
	position := func(key []byte) float64 {
		i, _ := slices.BinarySearchFunc(rows, write{row: key}, compareRows)
		return before[i]
	}
	for i, key := range keys {
		distance := nearEnough * before[len(rows)] / float64(len(keys)+1)
		next, _ := slices.BinarySearchFunc(today, key, bytes.Compare)
		for _, old := range today[max(next-1, 0):min(next+1, len(today))] {
			if d := math.Abs(position(old) - position(key)); d <= distance {
				keys[i], distance = old, d
			}
		}
	}
	return keys
}

func deviation(rows []write, l layout) float64 {
	sizes, total := l.sum(rows, func(w write) float64 { return w.bytes })
	mean := total / float64(len(sizes))
	return max(slices.Max(sizes)/mean-1, 1-slices.Min(sizes)/mean)
}
