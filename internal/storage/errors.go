package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

var (
	errIsDir    = errors.New("is a directory")
	errNegative = errors.New("negative offset")
)

// pathError names the file that err is about, unless err is nil.
func pathError(op string, fsys FS, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, io.EOF) { // of a connection, which must not pass for that of the file
		err = io.ErrUnexpectedEOF
	}
	return &fs.PathError{Op: op, Path: fsys.URL(name), Err: err}
}

func checkRead(ctx context.Context, off int64) error {
	if off < 0 {
		return errNegative
	}
	return ctx.Err()
}
