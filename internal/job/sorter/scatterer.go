package sorter

import "slices"

const (
	// ArenaSize is how much memory a Scatterer takes at a time.
	ArenaSize = 1 << 20
	// maxScattered is the size of the largest record that it takes, since one that ends an arena leaves so much unused.
	maxScattered = ArenaSize / 8
)

// A Scatterer makes one scattered run after another. It is not safe for concurrent use, but several may share Buckets.
type Scatterer struct {
	buckets *Buckets
	reserve func(size int64) bool
	arena   []byte
	open    []openChunk

	batch   []byte // the records that wait
	waiting []waiting
	fetched byte // keeps the compiler from dropping the loads of flush

	// Of the current run:
	overflow func(*Record) error
	shares   []share
	stats    Stats
}

// An openChunk is a bucket's latest segment, with room for more.
type openChunk struct {
	records []byte
	weight  int64 // of all the run's segments
}

// A waiting record lies in the batch from start up to end.
type waiting struct {
	bucket, start, end int
	weight             int64
}

// NewScatterer returns a Scatterer that asks reserve before it takes memory.
func NewScatterer(b *Buckets, reserve func(size int64) bool) *Scatterer {
	return &Scatterer{buckets: b, reserve: reserve, open: make([]openChunk, len(b.starts))}
}

// Scatter returns a run of the records that fill emits. Those for which there is no room go to overflow.
func (s *Scatterer) Scatter(fill func(emit func(*Record) error) error, overflow func(*Record) error) (Run, error) {
	s.batch, s.waiting = s.batch[:0], s.waiting[:0]
	s.overflow, s.shares, s.stats = overflow, make([]share, len(s.open)), Stats{}
	err := fill(s.add)
	if err == nil {
		err = s.flush()
	}
	s.overflow = nil // it holds the task's sort buffer
	for i := range s.open {
		s.endSegment(i)
		s.shares[i].weight, s.open[i].weight = s.open[i].weight, 0
		s.stats.Weight += s.shares[i].weight
	}
	return Run{Stats: s.stats, Scattered: &Scattered{s.buckets, [][]share{s.shares}}}, err
}

func (s *Scatterer) add(r *Record) error {
	if r.maxEncodedSize() > maxScattered {
		return s.overflow(r)
	}
	start := len(s.batch)
	s.batch = r.appendTo(s.batch)
	if s.waiting = append(s.waiting, waiting{0, start, len(s.batch), r.Weight}); len(s.waiting) < fetchBatch && len(s.batch) < blockSize {
		return nil
	}
	return s.flush()
}

// flush copies the waiting records into their buckets. Each step takes them all, for the reason that Buffer.fetch gives.
func (s *Scatterer) flush() error {
	batch, all, sum := s.batch, s.waiting, s.fetched
	s.batch, s.waiting = batch[:0], all[:0]
	for i := range all {
		size, at := uvarint(batch, all[i].start)
		all[i].bucket = s.buckets.find(batch[at : at+size])
	}
	for _, w := range all {
		if chunk := s.open[w.bucket].records; len(chunk) < cap(chunk) {
			sum += touch(chunk[len(chunk):min(len(chunk)+w.end-w.start, cap(chunk))])
		}
	}
	s.fetched = sum
	for _, w := range all {
		if encoded := batch[w.start:w.end]; !s.put(w.bucket, encoded, w.weight) {
			var r Record
			r.decode(encoded)
			if err := s.overflow(&r); err != nil {
				return err
			}
		}
	}
	return nil
}

// put returns false if the bucket is full or there is no memory.
func (s *Scatterer) put(bucket int, encoded []byte, weight int64) bool {
	chunk, size := &s.open[bucket], len(encoded)
	switch {
	case size <= cap(chunk.records)-len(chunk.records):
		chunk.records = append(chunk.records, encoded...)
	case size > s.buckets.chunk/4: // too much of the open chunk may be left to give it up
		room := s.take(bucket, size)
		if room == nil {
			return false
		}
		s.shares[bucket].segments = append(s.shares[bucket].segments, append(room, encoded...))
	default:
		room := s.take(bucket, s.buckets.chunk)
		if room == nil {
			return false
		}
		s.endSegment(bucket)
		chunk.records = append(room, encoded...)
	}
	chunk.weight += weight
	s.stats.Size += int64(size)
	return true
}

// take returns an empty slice of that capacity for a bucket, or nil.
func (s *Scatterer) take(bucket, size int) (room []byte) {
	taken := &s.buckets.sizes[bucket]
	if taken.Load()+int64(size) > s.buckets.limit {
		return nil
	}
	if size > len(s.arena) {
		if !s.reserve(ArenaSize) {
			return nil
		}
		s.arena = make([]byte, ArenaSize)
		populate(s.arena)
	}
	taken.Add(int64(size))
	room, s.arena = s.arena[:0:size], s.arena[size:]
	return room
}

// endSegment keeps the rest of the chunk for the next run, since a job has many more runs than Scatterers.
func (s *Scatterer) endSegment(bucket int) {
	if records := s.open[bucket].records; len(records) > 0 {
		s.shares[bucket].segments = append(s.shares[bucket].segments, slices.Clip(records))
		s.open[bucket].records = records[len(records):]
	}
}
