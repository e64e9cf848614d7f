package storage

import (
	"context"
	"io"
	"net"
	"time"
)

const (
	// contactTimeout is how long a server that has never answered may take, so
	// that a wrong address is soon reported.
	contactTimeout = 12 * time.Second
	dialTimeout    = 10 * time.Second
	// stallTimeout is how long a transfer may move no byte.
	stallTimeout = time.Minute
	// cleanupTimeout is how long an interrupted writer tries to remove its file.
	cleanupTimeout = 2 * time.Second
)

// cleanupContext returns a context for undoing what was done under ctx, which
// works for a moment even if ctx is done.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
}

// A watchedConn fails a read or write that stalls, however long the transfer.
type watchedConn struct{ net.Conn }

func dialWatched(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // fails only if Read will
	return c.Conn.Read(p)
}

// Write extends the deadline of reads too, since an HTTP client waits in Read all through an upload.
func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// readWithin is ReadAt for a file whose fill reads only what lies within its size.
func readWithin(ctx context.Context, file Path, size int64, p []byte, off int64, fill func(p []byte, off int64) error) (int, error) {
	err := checkRead(ctx, off)
	n := int(max(0, min(int64(len(p)), size-off)))
	if err == nil && n > 0 {
		err = fill(p[:n], off)
	}
	if err != nil {
		return 0, pathError("read", file.FS, file.Name, err)
	} else if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
