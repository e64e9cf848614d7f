package job

import (
	"bytes"
	"context"
	"slices"

	"github.com/hshift/hshift/internal/job/record"
	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/table/source"
)

const (
	// A larger bucket is slower to sort, and more of them are slower to fill.
	bucketSize = 2 << 20
	maxBuckets = 4096
	// A bucket in which a region begins is sorted three times: for the cut, and for either region.
	bucketsPerRegion = 8
	// A worker fills so many chunks of each bucket, and leaves half of the last unused.
	chunksPerWorker      = 8
	leastChunk, maxChunk = 4 << 10, 32 << 10
	// The sample has the first rows of one range of the source for so many buckets. If the new keys keep the
	// order of the old ones, one of those buckets gets nearly all of the range.
	bucketsPerRange = 4
	keysPerBucket   = 16
)

// prepareBuckets has Read tasks scatter their records in place of sorting them, if all fit in memory with room to spare.
// A job with stages does not, since a sample of what those make is too costly or too small.
func (j *Job) prepareBuckets(ctx context.Context) error {
	w, size := j.worker, j.plan.Estimate.SortBytes
	m, workers := w.memory, int64(w.memory.Workers)
	if m.buckets != nil || !j.plan.ByRows || w.source.Table() == nil || w.chain.ChangesCells() {
		return nil
	}
	each := max(min(bucketSize, size/int64(j.plan.Estimate.Regions)/bucketsPerRegion), workers*chunksPerWorker*leastChunk)
	count := min(size/each+1, maxBuckets)
	limit := m.bufferSize / 2 // the buckets being read take the place of the sort buffers
	if m.room < size+size/4+workers*sorter.ArenaSize || limit < min(size, 4*size/count) {
		return nil
	}
	sample, err := w.sampleKeys(ctx, count)
	if err == nil {
		chunk := min(max(size/count/workers/chunksPerWorker, leastChunk), maxChunk)
		m.buckets = sorter.NewBuckets(sample, int(count), int(chunk), limit)
	}
	return err
}

// sampleKeys returns enough new keys, from all over the source, to divide it into so many buckets.
func (w *Worker) sampleKeys(ctx context.Context, buckets int64) ([][]byte, error) {
	if buckets == 1 {
		return nil, nil
	}
	size := w.StoredBytes()/(buckets/bucketsPerRange+1) + 1
	ranges, err := w.source.Ranges(ctx, size)
	if err != nil {
		return nil, err
	}
	// Regions may be much smaller than that size, and are then not all looked at.
	var chosen []source.Range
	var passed int64
	for _, r := range ranges {
		if passed += r.StoredBytes; passed > size/2 {
			chosen, passed = append(chosen, r), passed-size
		}
	}
	keys := make([][][]byte, len(chosen))
	err = source.ForEach(ctx, len(chosen), w.memory.Workers, func(i int) (err error) {
		keys[i], err = w.firstKeys(ctx, chosen[i], bucketsPerRange*keysPerBucket)
		return err
	})
	return slices.Concat(keys...), err
}

// firstKeys returns the new keys of a range's first rows, and fewer if those are wide.
func (w *Worker) firstKeys(ctx context.Context, r source.Range, count int) (keys [][]byte, _ error) {
	rows := w.chain.Sample(ctx, w.source, r.Start, r.Stop, sampleCells)
	defer rows.Close()
	for size := int64(0); len(keys) < count && size < sampleBytes && rows.Next(); size += record.Weight(rows.Cell()) {
		if rows.NewRow() {
			keys = append(keys, bytes.Clone(rows.Cell().Row))
		}
	}
	return keys, rows.Err()
}

// scatter adds what fill emits to the result as one run, if the job has buckets. All other records go to overflow.
func (a *attempt) scatter(fill func(emit func(*sorter.Record) error) error, overflow func(*sorter.Record) error) error {
	m := a.memory
	if m.buckets == nil {
		return fill(overflow)
	}
	scatterer, giveBack := borrow(m, &m.scatterers, func() *sorter.Scatterer { return sorter.NewScatterer(m.buckets, m.reserve) })
	defer giveBack()
	scattered, err := scatterer.Scatter(fill, overflow)
	if scattered.Size > 0 {
		run := Run{Name: a.runName(), InMemory: true, Stats: scattered.Stats}
		m.scattered.Store(run.Name, scattered.Scattered)
		a.result.Runs = append(a.result.Runs, run)
	}
	return err
}
