package sorter

import (
	"bytes"
	"context"
	"slices"
	"sort"
)

// Cut returns the keys that divide the runs into the given number of ranges of
// equal weight. Each cut falls on the key boundary nearest to an even share of
// what is left, so a heavy key takes a range for itself and the rest stay
// even. No range is empty: with few keys there are fewer ranges.
//
// The indexes lead to within a block per run of each cut, and reading those
// blocks makes it exact. So the result depends on the records alone, not on how
// they fell into runs.
func Cut(ctx context.Context, runs []Run, ranges int) ([][]byte, error) {
	if ranges < 2 {
		return nil, nil
	}
	w := weigher{Merger: Merger{cursors: make([]cursor, len(runs))}}
	defer w.Close()
	for i, run := range runs {
		if err := w.cursors[i].open(ctx, run); err != nil {
			return nil, err
		}
		w.total += run.Weight
	}
	w.gatherBounds()
	if err := w.seek(nil); err != nil {
		return nil, err
	}

	var splits [][]byte
	var last boundary
	for left := int64(ranges); left > 1; left-- {
		next, ok, err := w.nearest(last.before+(w.total-last.before)/left, last.before)
		if err != nil || !ok {
			return splits, err
		}
		splits, last = append(splits, next.key), next
	}
	return splits, nil
}

// A boundary is a key with the weight of all records before it.
type boundary struct {
	key    []byte
	before int64
}

// A weigher walks the key boundaries of merged runs.
type weigher struct {
	Merger
	total int64
	// bounds holds the keys of all indexes in order, each with an upper bound
	// of the weight before it.
	bounds []boundary
	// The merger stands on the first record of at, unless the runs are used up.
	prev, at boundary
	more     bool
}

func (w *weigher) gatherBounds() {
	for i := range w.cursors {
		c := &w.cursors[i]
		for j, m := range c.marks {
			end := c.run.Weight
			if j+1 < len(c.marks) {
				end = c.marks[j+1].before
			}
			w.bounds = append(w.bounds, boundary{m.key, end - m.before})
		}
	}
	slices.SortFunc(w.bounds, func(a, b boundary) int { return bytes.Compare(a.key, b.key) })
	var sum int64
	for i, b := range w.bounds {
		w.bounds[i].before, sum = sum, sum+b.before
	}
}

func (w *weigher) seek(key []byte) error {
	w.prev.before, w.at.before = 0, 0
	for i := range w.cursors {
		if err := w.cursors[i].seek(key, nil); err != nil {
			return err
		}
		w.at.before += w.cursors[i].before
	}
	w.build(0)
	if w.more = w.Next(); w.more {
		w.at.key = append(w.at.key[:0], w.Record().Key...)
	}
	return nil
}

// step moves past all records of the current key.
func (w *weigher) step() {
	w.prev, w.at = w.at, boundary{w.prev.key[:0], w.at.before}
	for w.more && bytes.Equal(w.Record().Key, w.prev.key) {
		w.at.before += w.Record().Weight
		w.more = w.Next()
	}
	if w.more {
		w.at.key = append(w.at.key, w.Record().Key...)
	}
}

// nearest returns the boundary closest to the target weight among those above floor.
func (w *weigher) nearest(target, floor int64) (boundary, bool, error) {
	i := sort.Search(len(w.bounds), func(i int) bool { return w.bounds[i].before > target }) - 1
	if w.more && i > 0 && bytes.Compare(w.bounds[i].key, w.at.key) > 0 {
		if err := w.seek(w.bounds[i].key); err != nil {
			return boundary{}, false, err
		}
	}
	for w.more && (w.at.before < target || w.at.before <= floor) {
		w.step()
	}
	best, ok := w.at, w.more
	if w.prev.before > floor && (!ok || target-w.prev.before < w.at.before-target) {
		best, ok = w.prev, true
	}
	return boundary{slices.Clone(best.key), best.before}, ok, w.Err()
}
