package storage

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hshift/hshift/internal/clock"
)

const (
	// idleStreams is how many readers can take turns on a file and each keep a
	// stream. Readers that overlap in time get more.
	idleStreams = 4
	// maxSkip is the gap up to which dropping bytes beats asking anew.
	maxSkip      = 64 << 10
	readAttempts = 5
)

// A stream reads one file from a server, fastest if each read starts where the
// last one ended. It serves one goroutine at a time, and is closed after an error.
type stream interface {
	// fill reads all of p, which lies within the file, from offset off.
	fill(p []byte, off int64) error
	close()
}

// A streamFile makes a File of streams. It hands each read to the stream that
// stands at its offset, and replaces a stream that breaks.
type streamFile struct {
	ctx       context.Context
	path      Path
	size      int64
	newStream func() stream

	mu     sync.Mutex
	idle   []idleStream // the longest unused first
	closed bool
}

type idleStream struct {
	stream
	next int64
}

func (f *streamFile) Size() int64 { return f.size }

func (f *streamFile) ReadAt(p []byte, off int64) (int, error) {
	return readWithin(f.ctx, f.path, f.size, p, off, f.fill)
}

func (f *streamFile) fill(p []byte, off int64) error {
	s := f.take(off)
	for attempt := 1; ; attempt++ {
		err := s.fill(p, off)
		if err == nil {
			f.put(s, off+int64(len(p)))
			return nil
		}
		s.close()
		if _, final := errors.AsType[finalError](err); final || attempt == readAttempts ||
			errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return err
		}
		// Servers drop idle streams as a matter of course, so retry at once at first.
		if err := clock.Sleep(f.ctx, time.Duration(attempt-1)*time.Second); err != nil {
			return err
		}
		s = f.newStream()
	}
}

// A finalError has been retried enough, or cannot be cured by trying again.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

func (f *streamFile) take(off int64) stream {
	f.mu.Lock()
	defer f.mu.Unlock()
	i := slices.IndexFunc(f.idle, func(s idleStream) bool { return s.next <= off && off-s.next <= maxSkip })
	if i < 0 {
		i = slices.IndexFunc(f.idle, func(s idleStream) bool { return s.next == f.size })
	}
	if i < 0 {
		if len(f.idle) < idleStreams {
			return f.newStream()
		}
		i = 0
	}
	s := f.idle[i].stream
	f.idle = slices.Delete(f.idle, i, i+1)
	return s
}

func (f *streamFile) put(s stream, next int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		s.close()
	} else {
		f.idle = append(f.idle, idleStream{s, next})
	}
}

func (f *streamFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.idle {
		s.close()
	}
	f.idle, f.closed = nil, true
	return nil
}
