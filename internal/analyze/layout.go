package analyze

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/hshift/hshift/internal/table/source"
)

// maxRanges is the finest division of the keys that a sample can speak for. A
// table of more regions is judged by so many runs of neighbours.
const maxRanges = 32

// A layout is the split keys of a table.
type layout [][]byte

func layoutOf(table *source.Table) (l layout) {
	for _, r := range table.Regions[1:] {
		l = append(l, r.Start)
	}
	return l
}

func (l layout) regions() int { return len(l) + 1 }

// find returns the region that holds a row.
func (l layout) find(row []byte) int {
	return sort.Search(len(l), func(i int) bool { return bytes.Compare(l[i], row) > 0 })
}

// sum adds up a measure of the writes in each region.
func (l layout) sum(writes []write, measure func(write) float64) (sums []float64, total float64) {
	sums = make([]float64, l.regions())
	for _, w := range writes {
		sums[l.find(w.row)] += measure(w)
		total += measure(w)
	}
	return sums, total
}

// mergeRows makes one write of the neighbours that have the same row.
func mergeRows(writes []write) []write {
	return mergeBy(writes, func(row []byte) []byte { return row })
}

// mergeBy makes one write of the neighbours that have the same key.
func mergeBy(writes []write, key func(row []byte) []byte) []write {
	merged := make([]write, 0, len(writes))
	for _, w := range writes {
		w.row = key(w.row)
		if last := len(merged) - 1; last >= 0 && bytes.Equal(merged[last].row, w.row) {
			merged[last].bytes += w.bytes
			merged[last].stored += w.stored
		} else {
			merged = append(merged, w)
		}
	}
	return merged
}

// cut divides distinct, sorted rows by the rule of a migration: each cut falls on
// the boundary nearest to an even share of what is left, and no region is empty.
func cut(rows []write, regions int) (splits layout) {
	left := totalBytes(rows)
	var filled float64
	for _, row := range rows {
		if filled > 0 && regions > 1 && filled+row.bytes/2 > left/float64(regions) {
			splits = append(splits, row.row)
			left, filled, regions = left-filled, 0, regions-1
		}
		filled += row.bytes
	}
	return splits
}

// cutAtBuckets is cut for keys that may begin with a salt, whose newest rows lie
// just before the next bucket, where chance must not move them across a cut. It
// cuts at the known buckets as a migration does, or else between the first one or
// two bytes if that is as even as the sample can tell.
func cutAtBuckets(rows []write, regions int, known [][]byte) layout {
	if len(known) > 1 && regions%len(known) == 0 {
		return layout(known[1:]).divide(rows, regions/len(known))
	}
	for length := 1; length <= 2 && len(rows) > 0; length++ {
		buckets := mergeBy(rows, func(row []byte) []byte { return row[:min(length, len(row))] })
		n := min(regions, len(buckets))
		outer := cut(buckets, n)
		sizes, total := outer.sum(buckets, func(w write) float64 { return w.bytes })
		tolerance := min(max(sigmas*math.Sqrt(float64(n)/float64(len(rows))), 0.01), 0.1)
		if regions%n == 0 && len(sizes) == n && ratio(slices.Max(sizes), total, n) <= 1+tolerance {
			return outer.divide(rows, regions/n)
		}
	}
	return cut(rows, regions)
}

// divide cuts each region into n.
func (l layout) divide(rows []write, n int) (splits layout) {
	for _, end := range l {
		i, _ := slices.BinarySearchFunc(rows, write{row: end}, compareRows)
		splits, rows = append(append(splits, cut(rows[:i], n)...), end), rows[i:]
	}
	return append(splits, cut(rows, n)...)
}
