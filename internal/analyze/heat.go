package analyze

import (
	"slices"
	"sort"
)

// bands divide write time into spans that hold about equal bytes.
type bands struct{ edges []int64 } // where each begins

func newBands(writes []write) (b bands) {
	if len(writes) == 0 {
		return b
	}
	writes = byTime(writes)
	for share := 0.0; share < 1-newestShare/2; share += newestShare {
		b.edges = append(b.edges, timeAt(writes, share))
	}
	b.edges = slices.Compact(b.edges)
	return b
}

func (b bands) heat(l layout, writes []write) Heat {
	ranges := min(l.regions(), maxRanges)
	due := make([]float64, ranges)
	for region := range l.regions() {
		due[region*ranges/l.regions()] += 1 / float64(l.regions())
	}
	heat, totals := make(Heat, len(b.edges)), make([]float64, len(b.edges))
	for i := range heat {
		heat[i] = make([]float64, ranges)
	}
	for _, w := range writes {
		band := sort.Search(len(b.edges), func(i int) bool { return b.edges[i] > w.time }) - 1
		heat[band][l.find(w.row)*ranges/l.regions()] += w.bytes
		totals[band] += w.bytes
	}
	for band, column := range heat {
		for i := range column {
			column[i] /= totals[band] * due[i]
		}
	}
	return heat
}
