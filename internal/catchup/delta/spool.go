package delta

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"

	"github.com/hshift/hshift/internal/job/sorter"
	"github.com/hshift/hshift/internal/storage"
)

// All that a comparison finds goes through one sort. A record's key is one of these bytes and a row.
const (
	cellsPart   = iota // puts and markers
	markersPart        // the markers again, to be kept
	movesPart          // rows that come to a key or leave it
	indexPart          // and up: the changes of each index

	// MaxIndexes is how many indexes can follow.
	MaxIndexes = 255 - indexPart
)

const (
	maxBuffer = 256 << 20
	fanIn     = 32
)

// A spool holds sorted runs.
type spool struct {
	dir    storage.Path
	memory storage.FS
	mu     sync.Mutex
	runs   []sorter.Run
}

func (s *spool) drain(ctx context.Context, buffer *sorter.Buffer, inMemory bool) error {
	if buffer.Size() == 0 {
		return nil
	}
	dir := s.dir
	if inMemory {
		dir = storage.Path{FS: s.memory, Name: "/"}
	}
	run, err := new(sorter.RunWriter).WriteFile(ctx, dir.Join(rand.Text()), !inMemory, buffer.Drain)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, run)
	return err
}

// A buffer gathers one worker's records for the spool. It begins small, as most
// deltas are, and what it holds stays in memory until it has grown to its limit.
type buffer struct {
	spool       *spool
	records     *sorter.Buffer
	size, limit int
}

func (s *spool) newBuffer(limit int) *buffer {
	size := limit/16 + 1
	return &buffer{s, sorter.NewBuffer(size), size, limit}
}

func (b *buffer) add(ctx context.Context, r *sorter.Record) error {
	return b.records.AddOrSpill(r, func() error {
		grows := b.size < b.limit
		err := b.spool.drain(ctx, b.records, grows)
		if grows {
			b.size = min(4*b.size, b.limit)
			*b.records = *sorter.NewBuffer(b.size)
		}
		return err
	})
}

func (b *buffer) finish(ctx context.Context) error { return b.spool.drain(ctx, b.records, true) }

// narrow merges runs until few enough are left to read at once.
func (s *spool) narrow(ctx context.Context) error {
	for len(s.runs) > fanIn {
		for _, group := range sorter.MergeGroups(slices.Collect(slices.Chunk(s.runs, 1)), fanIn, 1) {
			merged, err := s.merge(ctx, group)
			if err != nil {
				return err
			}
			s.runs = append(slices.DeleteFunc(s.runs, func(r sorter.Run) bool { return slices.Contains(group, r) }), merged)
		}
	}
	return nil
}

// store merges all runs into one in the directory, where another process can find it.
func (s *spool) store(ctx context.Context) (sorter.Run, error) {
	if err := s.narrow(ctx); err != nil {
		return sorter.Run{}, err
	}
	return s.merge(ctx, s.runs)
}

// merge writes runs as one into the directory, and removes them.
func (s *spool) merge(ctx context.Context, runs []sorter.Run) (sorter.Run, error) {
	merged, err := sorter.Merge(ctx, s.dir.Join(rand.Text()), runs, nil, nil)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = runs[i].Path.Remove(ctx)
	}
	return merged, err
}

// bounds returns the sorter's keys for a range of the rows of one part.
func bounds(part byte, start, stop []byte) (from, to []byte) {
	from = slices.Concat([]byte{part}, start)
	if len(stop) == 0 {
		return from, []byte{part + 1}
	}
	return from, slices.Concat([]byte{part}, stop)
}

// read calls visit with a merger over a range of one part of the runs.
func read(ctx context.Context, runs []sorter.Run, part byte, start, stop []byte, visit func(*sorter.Merger) error) error {
	from, to := bounds(part, start, stop)
	return sorter.Read(ctx, runs, from, to, visit)
}
