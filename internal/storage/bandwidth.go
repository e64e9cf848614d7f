package storage

import (
	"context"
	"math"

	"golang.org/x/time/rate"
)

// A limiter caps each direction by itself, as a network link does: a copy under
// a cap of 100 MB/s moves 100 MB/s.
type limiter struct{ reads, writes *rate.Limiter }

// newLimiter returns nil if there is no cap.
func newLimiter(bytesPerSecond int64) *limiter {
	if bytesPerSecond <= 0 {
		return nil
	}
	burst := int(min(bytesPerSecond/10+1, math.MaxInt32))
	return &limiter{
		reads:  rate.NewLimiter(rate.Limit(bytesPerSecond), burst),
		writes: rate.NewLimiter(rate.Limit(bytesPerSecond), burst),
	}
}

// paced passes p to move in pieces, each when the cap allows it.
func paced(ctx context.Context, limit *rate.Limiter, p []byte, move func(piece []byte, done int) (int, error)) (done int, err error) {
	for err == nil && done < len(p) {
		piece := p[done:min(len(p), done+limit.Burst())]
		// WaitN fails only when the context ends, which move then reports.
		if limit.WaitN(ctx, len(piece)) != nil {
			<-ctx.Done()
		}
		var n int
		n, err = move(piece, done)
		done += n
	}
	return done, err
}

type limitedFS struct {
	FS
	limit *limiter
}

func (l limitedFS) Open(ctx context.Context, name string) (File, error) {
	f, err := l.FS.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return limitedFile{f, ctx, l.limit.reads}, nil
}

func (l limitedFS) Create(ctx context.Context, name string) (Writer, error) {
	w, err := l.FS.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return limitedWriter{w, ctx, l.limit.writes}, nil
}

type limitedFile struct {
	File
	ctx   context.Context
	limit *rate.Limiter
}

func (f limitedFile) ReadAt(p []byte, off int64) (int, error) {
	return paced(f.ctx, f.limit, p, func(piece []byte, done int) (int, error) {
		return f.File.ReadAt(piece, off+int64(done))
	})
}

type limitedWriter struct {
	Writer
	ctx   context.Context
	limit *rate.Limiter
}

func (w limitedWriter) Write(p []byte) (int, error) {
	return paced(w.ctx, w.limit, p, func(piece []byte, _ int) (int, error) { return w.Writer.Write(piece) })
}
