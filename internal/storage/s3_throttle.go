package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/hshift/hshift/internal/clock"
	"github.com/hshift/hshift/internal/fault"
)

// s3Patience says how long to ride out throttling. S3 needs minutes to spread a busy
// new prefix over more servers, and the client's own retries last for seconds.
type s3Patience struct {
	pauses int
	first  time.Duration
}

func (s s3Settings) patience() (p s3Patience, err error) {
	if p.pauses, err = strconv.Atoi(cmp.Or(s.get("retry.throttle.limit"), "20")); err != nil || p.pauses < 0 {
		return p, fault.Newf(fault.ErrUsage, "fs.s3a.retry.throttle.limit must be a number of retries")
	}
	interval := strings.ReplaceAll(cmp.Or(s.get("retry.throttle.interval"), "500ms"), " ", "")
	if p.first, err = parseHadoopDuration(interval, "ms"); err != nil || p.first < 0 {
		return p, fault.Newf(fault.ErrUsage, "fs.s3a.retry.throttle.interval must be a time, such as 500ms")
	}
	return p, nil
}

func isThrottled(err error) bool {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	// A batch of deletes, and the end of an upload, have their errors inside a 200.
	return response.StatusCode == http.StatusServiceUnavailable || response.StatusCode == http.StatusTooManyRequests || response.Code == "SlowDown"
}

// try runs do again for as long as it is throttled, and patience lasts.
func (p s3Patience) try(ctx context.Context, do func() error) error {
	began, pause := time.Now(), clock.Backoff{Next: p.first, Most: max(p.first, time.Minute)}
	for left := p.pauses; ; left-- {
		err := do()
		if !isThrottled(err) {
			return err
		} else if left == 0 {
			// Not wrapped, or a try around this one would start over.
			return fmt.Errorf("%s, and has for %s; lower --workers, or raise fs.s3a.retry.throttle.limit", s3Error(err).Error(), time.Since(began).Round(time.Second))
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
}
