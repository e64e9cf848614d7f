package sorter

import (
	"math/bits"
	"slices"
)

// MaxBufferSize keeps a Buffer's offsets within 32 bits.
const MaxBufferSize = 1 << 30

// An entry stands for a record while sorting. It is small and holds no
// pointer, so that moving it is cheap and the collector never looks at it.
type entry struct {
	prefix uint64 // of the key, at the depth being sorted
	offset uint32
	size   uint32
}

const entrySize = 16

// A Buffer gathers records in one slab, which it reuses after each Drain.
type Buffer struct {
	slab    []byte
	entries []entry
	spare   []entry // the radix sort's second array
	limit   int     // of the slab; only a lone record may exceed it
	fetched byte    // keeps the compiler from dropping the loads of fetch
}

// NewBuffer returns a Buffer that takes size bytes of memory when full.
func NewBuffer(size int) *Buffer {
	size = min(size, MaxBufferSize)
	// A fixed share for the entries bounds memory whatever the records' sizes.
	count := max(size/5/(2*entrySize), 1)
	limit := size - size/5
	return &Buffer{
		slab:    make([]byte, 0, limit),
		entries: make([]entry, 0, count),
		spare:   make([]entry, count),
		limit:   limit,
	}
}

// Add copies r into the buffer, or returns false if it is full. An empty
// buffer takes a record of any size.
func (b *Buffer) Add(r *Record) bool {
	offset := len(b.slab)
	if offset > 0 && (len(b.entries) == cap(b.entries) || offset+r.maxEncodedSize() > b.limit) {
		return false
	}
	b.slab = r.appendTo(b.slab)
	b.entries = append(b.entries, entry{offset: uint32(offset), size: uint32(len(b.slab) - offset)})
	return true
}

// Size returns the bytes that the records take in an uncompressed run.
func (b *Buffer) Size() int { return len(b.slab) }

// Reset drops all records.
func (b *Buffer) Reset() { b.slab, b.entries = b.slab[:0], b.entries[:0] }

// Drain sorts the records, adds them to w and empties the buffer.
func (b *Buffer) Drain(w *RunWriter) error {
	defer b.Reset()
	b.sort(b.entries, 0)
	for batch := range slices.Chunk(b.entries, fetchBatch) {
		b.fetch(batch)
		for _, e := range batch {
			encoded := b.encoded(e)
			size, key := uvarint(encoded, 0)
			weight, _ := uvarint(encoded, key+size)
			if err := w.add(encoded[key:key+size], int64(weight), encoded); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Buffer) encoded(e entry) []byte { return b.slab[e.offset : e.offset+e.size] }

const fetchBatch = 32

// fetch brings the start of records into the cache. Sorted records lie all over
// the slab, and the processor waits for many such loads as long as for one.
func (b *Buffer) fetch(batch []entry) {
	sum := b.fetched
	for _, e := range batch {
		sum += touch(b.encoded(e))
	}
	b.fetched = sum
}

// touch loads from the first cache lines of b.
func touch(b []byte) byte {
	const line = 64
	last := min(len(b)-1, 3*line)
	return b[0] + b[min(line, last)] + b[min(2*line, last)] + b[last]
}

func (b *Buffer) key(e entry) []byte {
	size, at := uvarint(b.slab, int(e.offset))
	return b.slab[at : at+size]
}

// smallSort is the size below which counting 256 buckets costs more than comparing.
const smallSort = 40

// sort orders entries whose keys agree before depth. It works through the keys
// eight bytes at a time and first skips whatever they all share, so a long
// common prefix costs one pass.
func (b *Buffer) sort(entries []entry, depth int) {
	if len(entries) < 2 {
		return
	}
	depth += b.sharedFrom(entries, depth)
	longest := 0
	for i := range entries {
		key := b.key(entries[i])
		entries[i].prefix = prefixAt(key, depth)
		longest = max(longest, len(key))
	}
	if longest <= depth {
		slices.SortFunc(entries, b.compare)
		return
	}
	radixSort(entries, b.spare[:len(entries)])
	for start, end := 0, 1; start < len(entries); start, end = end, end+1 {
		for end < len(entries) && entries[end].prefix == entries[start].prefix {
			end++
		}
		b.sort(entries[start:end], depth+8)
	}
}

// sharedFrom returns how many bytes all keys have in common from depth on.
func (b *Buffer) sharedFrom(entries []entry, depth int) int {
	tail := func(e entry) []byte {
		key := b.key(e)
		return key[min(depth, len(key)):]
	}
	common := tail(entries[0])
	for i := 1; i < len(entries) && len(common) > 0; i++ {
		common = common[:shared(common, tail(entries[i]))]
	}
	return len(common)
}

func (b *Buffer) compare(x, y entry) int {
	var rx, ry Record
	rx.decode(b.slab[x.offset:])
	ry.decode(b.slab[y.offset:])
	return compare(&rx, &ry)
}

// radixSort orders entries by prefix, starting at the highest bit that varies.
func radixSort(entries, spare []entry) {
	if len(entries) < smallSort {
		insertionSort(entries)
		return
	}
	var varying uint64
	for _, e := range entries {
		varying |= e.prefix ^ entries[0].prefix
	}
	if varying == 0 {
		return
	}
	shift := max(bits.Len64(varying)-8, 0) & 63

	var next [256]int32
	for _, e := range entries {
		next[byte(e.prefix>>shift)]++
	}
	var sum int32
	for i, count := range next {
		next[i], sum = sum, sum+count
	}
	for _, e := range entries {
		bucket := &next[byte(e.prefix>>shift)]
		spare[*bucket] = e
		*bucket++
	}
	copy(entries, spare)

	var start int32
	for _, end := range next {
		if end-start > 1 {
			radixSort(entries[start:end], spare[start:end])
		}
		start = end
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].prefix > e.prefix; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
