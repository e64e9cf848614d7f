package sorter

import (
	"bytes"
	"math/bits"
	"slices"
	"sort"
	"sync/atomic"
)

// Buckets are key ranges that are small enough to be sorted in the processor's cache. Records that fit in memory
// are dealt into them, and so are copied once and never merged. A bucket is sorted when a Merger comes to it.
type Buckets struct {
	starts   [][]byte // the first is empty
	common   []byte   // the prefix of all other starts
	prefixes []uint64 // of those, from there on
	chunk    int
	limit    int64
	sizes    []atomic.Int64
}

// NewBuckets divides a sample of keys, which it sorts, into equal ranges. A bucket takes no more than limit bytes,
// since the sample may mislead. Each Scatterer leaves up to chunk bytes of each bucket unused.
func NewBuckets(sample [][]byte, count, chunk int, limit int64) *Buckets {
	slices.SortFunc(sample, bytes.Compare)
	b := &Buckets{starts: [][]byte{nil}, chunk: chunk, limit: limit}
	for i := 1; i < count && len(sample) > 0; i++ {
		b.starts = append(b.starts, sample[i*len(sample)/count])
	}
	b.starts = slices.CompactFunc(b.starts, bytes.Equal)
	b.sizes = make([]atomic.Int64, len(b.starts))
	if later := b.starts[1:]; len(later) > 0 {
		b.common = later[0][:shared(later[0], later[len(later)-1])]
	}
	for _, start := range b.starts[1:] {
		b.prefixes = append(b.prefixes, prefixAt(start, len(b.common)))
	}
	return b
}

// find returns the bucket of a key.
func (b *Buckets) find(key []byte) int {
	if !bytes.HasPrefix(key, b.common) {
		return b.search(key, 0)
	}
	// A search without branches, whose outcomes could not be predicted.
	prefix, i := prefixAt(key, len(b.common)), 0
	for n := len(b.prefixes); n > 0; n /= 2 {
		_, less := bits.Sub64(b.prefixes[i+n/2], prefix, 0)
		i += (n - n/2) & -int(less)
	}
	if i < len(b.prefixes) && b.prefixes[i] == prefix {
		return b.search(key, i)
	}
	return i
}

// search is find by whole keys, for one that is not below the given bucket.
func (b *Buckets) search(key []byte, from int) int {
	later := b.starts[from+1:]
	return from + sort.Search(len(later), func(i int) bool { return bytes.Compare(later[i], key) > 0 })
}

// Scattered is one or more runs whose records lie in their buckets, in no order.
type Scattered struct {
	buckets *Buckets
	runs    [][]share
}

func (s *Scattered) join(other *Scattered) {
	s.buckets, s.runs = other.buckets, append(s.runs, other.runs...)
}

// A share is what one run has of one bucket.
type share struct {
	segments [][]byte // of whole records
	weight   int64
}

// indexBuckets is load for scattered runs. Their blocks are buckets, and an offset is the number of one.
func (c *cursor) indexBuckets() {
	starts, before := c.run.Scattered.buckets.starts, int64(0)
	c.index.marks, c.dataEnd = c.index.marks[:0], int64(len(starts))
	for i, start := range starts {
		var weight int64
		for _, run := range c.run.Scattered.runs {
			weight += run[i].weight
		}
		if weight > 0 {
			c.index.marks = append(c.index.marks, mark{start, int64(i), before})
		}
		before += weight
	}
}

// sortBucket is readBlock for scattered runs. Gathering the records is what brings them into the cache.
func (c *cursor) sortBucket() error {
	b := &c.bucket
	b.Reset()
	for _, run := range c.run.Scattered.runs {
		for _, segment := range run[c.next].segments {
			at := len(b.slab)
			for b.slab = append(b.slab, segment...); at < len(b.slab); {
				size := c.record.decode(b.slab[at:])
				b.entries, at = append(b.entries, entry{offset: uint32(at), size: uint32(size)}), at+size
			}
		}
	}
	b.spare = slices.Grow(b.spare[:0], len(b.entries))
	b.sort(b.entries, 0)
	c.next, c.sorted = c.next+1, b.entries
	return c.ctx.Err()
}
