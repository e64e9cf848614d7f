package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"
)

type s3FS struct {
	settings   s3Settings
	bucket     string
	endpoint   *url.URL
	encryption encrypt.ServerSide
	transport  *http.Transport
	patience   s3Patience
	// exclusive is set once the server has shown that it honours If-None-Match.
	exclusive atomic.Bool

	client     atomic.Pointer[minio.Core]
	connecting chan struct{} // a lock that a context can interrupt, for what follows
	refusal    error
	refusedAt  time.Time
}

func (s *s3FS) URL(name string) string { return "s3://" + s.bucket + name }
func (s *s3FS) Identity() string       { return "s3 " + s.endpoint.Host + " " + s.bucket }

// Close drops the connections that are not in use.
func (s *s3FS) Close() error {
	s.transport.CloseIdleConnections()
	return nil
}

func s3Key(name string) string    { return name[1:] }
func s3Prefix(name string) string { return strings.TrimPrefix(s3Key(name)+"/", "/") }

// connect returns the client once the server, the keys and the bucket have
// proved right. A refusal stands for a while, so that waiting callers share it.
func (s *s3FS) connect(ctx context.Context) (*minio.Core, error) {
	if client := s.client.Load(); client != nil {
		return client, ctx.Err()
	}
	select {
	case s.connecting <- struct{}{}:
		defer func() { <-s.connecting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if client := s.client.Load(); client != nil {
		return client, nil
	} else if s.refusal != nil && time.Since(s.refusedAt) < contactTimeout {
		return nil, s.refusal
	}
	var client *minio.Core
	err := s.patience.try(ctx, func() (err error) {
		client, err = s.probe(ctx)
		return err
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		s.refusal, s.refusedAt = err, time.Now()
		return nil, err
	}
	s.client.Store(client)
	return client, nil
}

// probe lists the bucket, because the answer to a HEAD has no room for a reason.
func (s *s3FS) probe(ctx context.Context) (*minio.Core, error) {
	ctx, cancel := context.WithTimeout(ctx, contactTimeout)
	defer cancel()
	client, err := s.newClient(ctx)
	if err != nil {
		return nil, err
	}
	_, err = s.holdsAnything(ctx, client, "")
	response, answered := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil, response.Code == minio.AccessDenied: // the keys may be good for a prefix only
		return client, nil
	case isThrottled(err):
		return nil, err
	case answered:
		return nil, fmt.Errorf("%s refuses bucket %s: %s; check the bucket's name, the keys and the endpoint", s.endpoint, s.bucket, describeS3(response))
	case ctx.Err() != nil:
		err = errors.New("no answer")
	}
	return nil, fmt.Errorf("no S3 server at %s (%w); check AWS_ENDPOINT_URL or fs.s3a.endpoint", s.endpoint, s3Error(err))
}

// describeS3 leaves out the server's message, which may repeat the request's keys.
func describeS3(response minio.ErrorResponse) string {
	status := fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if response.Code == "" || strings.Contains(response.Code, " ") {
		return status
	}
	return response.Code + " (" + status + ")"
}

// s3Error puts the client's error into the terms of FS.
func s3Error(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	response, ok := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !ok:
		return err
	case response.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case response.Code == minio.AccessDenied:
		return fmt.Errorf("%w; check the keys and the bucket's policy", fs.ErrPermission)
	case response.StatusCode == 0: // the client's own complaint, or one about an object in a batch
		return errors.New(response.Message)
	}
	return fmt.Errorf("the S3 server answers %s", describeS3(response))
}

// call runs do with the client, again if that is throttled, and names the file in its error.
func (s *s3FS) call(ctx context.Context, op, name string, do func(*minio.Core) error) error {
	client, err := s.connect(ctx)
	if err == nil {
		err = s3Error(s.patience.try(ctx, func() error { return do(client) }))
	}
	return pathError(op, s, name, err)
}

// objects passes a listing to visit, page after page, until that returns false.
func (s *s3FS) objects(ctx context.Context, c *minio.Core, options minio.ListObjectsOptions, visit func(minio.ObjectInfo) bool) error {
	for object := range c.ListObjectsIter(ctx, s.bucket, options) {
		if object.Err != nil || !visit(object) {
			return object.Err
		}
	}
	return ctx.Err() // an interrupted listing ends as a whole one does
}

func (s *s3FS) holdsAnything(ctx context.Context, c *minio.Core, prefix string) (found bool, err error) {
	err = s.objects(ctx, c, minio.ListObjectsOptions{Prefix: prefix, Recursive: true, MaxKeys: 1}, func(minio.ObjectInfo) bool {
		found = true
		return false
	})
	return found, err
}

// head describes a file, and fails with errIsDir for a directory.
func (s *s3FS) head(ctx context.Context, c *minio.Core, name string) (minio.ObjectInfo, error) {
	if name == "/" {
		return minio.ObjectInfo{}, errIsDir
	}
	object, err := c.StatObject(ctx, s.bucket, s3Key(name), minio.StatObjectOptions{})
	if minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return object, err
	}
	found, err := s.holdsAnything(ctx, c, s3Prefix(name))
	if found {
		return object, errIsDir
	}
	return object, cmp.Or(err, fs.ErrNotExist)
}

func (s *s3FS) Stat(ctx context.Context, name string) (entry Entry, err error) {
	err = s.call(ctx, "stat", name, func(c *minio.Core) error {
		object, err := s.head(ctx, c, name)
		if err != nil && !errors.Is(err, errIsDir) {
			return err
		}
		entry = Entry{Name: path.Base(name), Size: object.Size, IsDir: err != nil}
		return nil
	})
	return entry, err
}

func (s *s3FS) List(ctx context.Context, dir string) (entries []Entry, err error) {
	prefix := s3Prefix(dir)
	err = s.call(ctx, "list", dir, func(c *minio.Core) error {
		entries = nil
		return s.objects(ctx, c, minio.ListObjectsOptions{Prefix: prefix}, func(object minio.ObjectInfo) bool {
			name, isDir := strings.CutSuffix(strings.TrimPrefix(object.Key, prefix), "/")
			// Hadoop and EMR mark directories with empty objects.
			if name != "" && !strings.HasSuffix(name, "_$folder$") {
				entries = append(entries, Entry{Name: name, Size: object.Size, IsDir: isDir})
			}
			return true
		})
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, byName)
	return entries, nil
}

func (s *s3FS) Remove(ctx context.Context, name string) error {
	return s.call(ctx, "remove", name, func(c *minio.Core) error {
		s.abortUploads(ctx, c, name)
		var listErr error
		below := func(yield func(minio.ObjectInfo) bool) {
			listErr = s.objects(ctx, c, minio.ListObjectsOptions{Prefix: s3Prefix(name), Recursive: true}, yield)
		}
		if err := cmp.Or(s.removeObjects(ctx, c, below), listErr); err != nil || name == "/" {
			return err
		}
		return c.RemoveObject(ctx, s.bucket, s3Key(name), minio.RemoveObjectOptions{})
	})
}

func (s *s3FS) removeObjects(ctx context.Context, c *minio.Core, objects iter.Seq[minio.ObjectInfo]) error {
	results, err := c.RemoveObjectsWithIter(ctx, s.bucket, objects, minio.RemoveObjectsOptions{})
	if err != nil {
		return err
	}
	for result := range results {
		if result.Err != nil {
			return result.Err
		}
	}
	return ctx.Err()
}

// abortUploads frees the parts that a killed process left at or below name. It
// takes rights of its own and no reader sees the parts, so failure is no error.
func (s *s3FS) abortUploads(ctx context.Context, c *minio.Core, name string) {
	for upload := range c.ListIncompleteUploads(ctx, s.bucket, s3Key(name), true) {
		if upload.Err == nil && (upload.Key == s3Key(name) || strings.HasPrefix(upload.Key, s3Prefix(name))) {
			_ = c.AbortMultipartUpload(ctx, s.bucket, upload.Key, upload.UploadID)
		}
	}
}

func (s *s3FS) Rename(_ context.Context, from, _ string) error {
	return pathError("rename", s, from, errors.ErrUnsupported)
}

func (s *s3FS) SetAccess(_ context.Context, name string, _ Access) error {
	return pathError("set the owner or mode of", s, name, errors.ErrUnsupported)
}

func (s *s3FS) Free(ctx context.Context, name string) (Space, error) {
	return Space{math.MaxInt64, s.Identity()}, s.call(ctx, "measure", name, func(*minio.Core) error { return nil })
}
