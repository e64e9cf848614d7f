package sorter

import (
	"bytes"
	"context"
	"slices"
	"sort"
)

// A Cutter finds split keys in runs. The indexes lead to within a block per run
// of a key, and reading those blocks makes its weight exact. So the answers
// depend on the records alone, not on how they fell into runs.
type Cutter struct {
	merger Merger
	total  int64
	// bounds holds the keys of all indexes in order, each with an upper bound
	// of the weight before it.
	bounds []boundary
	// The merger stands on the first record of at, unless the runs are used up.
	prev, at boundary
	more     bool
}

// Open prepares c for the runs. Call Close afterwards, also if Open fails.
func (c *Cutter) Open(ctx context.Context, runs []Run) error {
	*c = Cutter{merger: Merger{cursors: make([]cursor, len(runs))}}
	for i, run := range runs {
		if err := c.merger.cursors[i].open(ctx, run); err != nil {
			return err
		}
		c.total += run.Weight
	}
	c.gatherBounds()
	return nil
}

// Close closes the runs.
func (c *Cutter) Close() { c.merger.Close() }

// Weight returns the weight of the records in [start, stop). An empty stop is no bound.
func (c *Cutter) Weight(start, stop []byte) (int64, error) {
	end := c.total
	if len(stop) > 0 {
		if err := c.seek(stop); err != nil {
			return 0, err
		}
		end = c.at.before
	}
	err := c.seek(start)
	return end - c.at.before, err
}

// Cut returns the keys that divide [start, stop) into the given number of
// ranges of equal weight. Each cut falls on the key boundary nearest to an even
// share of what is left, so a heavy key takes a range for itself and the rest
// stay even. No range is empty: with few keys there are fewer ranges.
func (c *Cutter) Cut(start, stop []byte, ranges int) ([][]byte, error) {
	weight, err := c.Weight(start, stop)
	if err != nil {
		return nil, err
	}
	var splits [][]byte
	floor, end := c.at.before, c.at.before+weight
	for left := int64(ranges); left > 1; left-- {
		next, ok, err := c.nearest(floor+(end-floor)/left, floor, end)
		if err != nil || !ok {
			return splits, err
		}
		splits, floor = append(splits, next.key), next.before
	}
	return splits, nil
}

// A boundary is a key with the weight of all records before it.
type boundary struct {
	key    []byte
	before int64
}

func (c *Cutter) gatherBounds() {
	for i := range c.merger.cursors {
		cursor := &c.merger.cursors[i]
		for j, m := range cursor.marks {
			end := cursor.run.Weight
			if j+1 < len(cursor.marks) {
				end = cursor.marks[j+1].before
			}
			c.bounds = append(c.bounds, boundary{m.key, end - m.before})
		}
	}
	slices.SortFunc(c.bounds, func(a, b boundary) int { return bytes.Compare(a.key, b.key) })
	var sum int64
	for i, b := range c.bounds {
		c.bounds[i].before, sum = sum, sum+b.before
	}
}

func (c *Cutter) seek(key []byte) error {
	c.prev.before, c.at.before = 0, 0
	for i := range c.merger.cursors {
		if err := c.merger.cursors[i].seek(key, nil); err != nil {
			return err
		}
		c.at.before += c.merger.cursors[i].before
	}
	c.merger.build(0)
	if c.more = c.merger.Next(); c.more {
		c.at.key = append(c.at.key[:0], c.merger.Record().Key...)
	}
	return nil
}

// step moves past all records of the current key.
func (c *Cutter) step() {
	c.prev, c.at = c.at, boundary{c.prev.key[:0], c.at.before}
	for c.more && bytes.Equal(c.merger.Record().Key, c.prev.key) {
		c.at.before += c.merger.Record().Weight
		c.more = c.merger.Next()
	}
	if c.more {
		c.at.key = append(c.at.key, c.merger.Record().Key...)
	}
}

// nearest returns the boundary closest to the target weight among those between floor and end.
func (c *Cutter) nearest(target, floor, end int64) (boundary, bool, error) {
	i := sort.Search(len(c.bounds), func(i int) bool { return c.bounds[i].before > target }) - 1
	if c.more && i > 0 && bytes.Compare(c.bounds[i].key, c.at.key) > 0 {
		if err := c.seek(c.bounds[i].key); err != nil {
			return boundary{}, false, err
		}
	}
	for c.more && (c.at.before < target || c.at.before <= floor) {
		c.step()
	}
	best, ok := c.at, c.at.before < end
	if c.prev.before > floor && c.prev.before < end && (!ok || target-c.prev.before < c.at.before-target) {
		best, ok = c.prev, true
	}
	return boundary{slices.Clone(best.key), best.before}, ok, c.merger.Err()
}
