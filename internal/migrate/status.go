package migrate

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hshift/hshift/internal/catchup"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/live"
	"github.com/hshift/hshift/internal/storage"
)

// Status describes the job that writes a target, and what sync has done since.
func Status(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions, sourceConf string) (r *Result, err error) {
	target, err := s.Target(ctx, at, o)
	if err != nil {
		return nil, err
	}
	if r, err = Describe(ctx, target); err != nil {
		return nil, err
	}
	if r.Standing, err = catchup.StandingOf(ctx, s, target.Live(), sourceConf); err == nil && r.Sync == nil && r.Report == nil && r.Standing == nil {
		err = fmt.Errorf("%s holds no job; name the TARGET of a migrate command", target)
	}
	return r, err
}

// LiveSource returns the URL of the table that a described target follows, or "".
func (r *Result) LiveSource() string {
	switch {
	case r.Sync != nil:
		return r.Sync.Source
	case r.Report != nil:
		return r.Live
	}
	return ""
}

// Describe is the part of Status that reaches only the target. Its result may be empty.
func Describe(ctx context.Context, target endpoint.Target) (r *Result, err error) {
	r = new(Result)
	if r.Result, err = target.Status(ctx); err != nil {
		return nil, err
	}
	if r.Running, err = endpoint.DriverOf(ctx, target); err != nil {
		return nil, err
	}
	if next := endpoint.Successor(target); r.Running == nil && next != nil {
		if r.Running, err = endpoint.DriverOf(ctx, next); err != nil {
			return nil, err
		}
	}
	switch r.Sync, err = catchup.StatusOf(ctx, target.Live()); {
	case r.Sync != nil && !r.Sync.CutOver:
		r.LagSeconds = time.Since(time.UnixMilli(r.Sync.Taken)).Seconds()
	case r.Sync == nil && r.Report != nil && r.Live != "":
		r.LagSeconds = time.Since(time.UnixMilli(r.AsOf)).Seconds()
	}
	return r, err
}

// Synced describes a migration that has failed with endpoint.ErrSynced as done, if it is what the spec asks for.
func Synced(ctx context.Context, s *endpoint.Session, spec Spec) (first *Result, err error) {
	for _, at := range spec.Targets() {
		target, err := s.Target(ctx, at, spec.TargetOptions)
		if err != nil {
			return nil, err
		}
		r := new(Result)
		if r.Result, err = target.Status(ctx); err != nil || r.Report == nil || r.State != job.Done {
			return nil, cmp.Or(err, endpoint.ErrSynced)
		}
		if r.markAlreadyDone(); first != nil {
			first.Outputs = append(first.Outputs, *r)
		} else if first, err = r, spec.checkAsPlanned(ctx, target.Live()); err != nil {
			return nil, err
		}
	}
	return first, nil
}

// Cleaned is what Clean has removed. Its JSON fields are promised.
type Cleaned struct {
	Target   string `json:"target"`
	Removed  bool   `json:"removed"`
	Snapshot string `json:"deleted_snapshot,omitempty"`
	// Source is the table of that snapshot.
	Source string `json:"-"`
}

// Clean removes what a job has left in a target and in its source's cluster. It returns a
// result once the target is clean, since a source that cannot be reached must not prevent that.
func Clean(ctx context.Context, s *endpoint.Session, at endpoint.Location, o endpoint.TargetOptions, sourceConf string) (c *Cleaned, err error) {
	target, err := s.Target(ctx, at, o)
	if err != nil {
		return nil, err
	}
	if err := catchup.CheckSettled(ctx, target.Live()); err != nil {
		return nil, err
	}
	abandoned, err := abandonRefresh(ctx, s, target, o, sourceConf)
	if err != nil {
		return nil, err
	}
	var report *job.Report
	if endpoint.Resumes(target) {
		if report, err = job.Status(ctx, target.JobDir()); err != nil {
			return nil, err
		}
	}
	synced, _ := catchup.StatusOf(ctx, target.Live()) // nor must a damaged state
	c = &Cleaned{Target: target.String()}
	if c.Removed, err = target.Clean(ctx); err != nil {
		return nil, err
	}
	c.Removed = c.Removed || abandoned
	if synced != nil && synced.Former != "" {
		if err := target.Live().CleanFormer(ctx, synced.Former); err != nil {
			return c, err
		}
	}
	var left, copied string
	switch {
	case synced != nil && synced.Source != "":
		c.Source, left = synced.Source, "the snapshot "+synced.Snapshot
	case report != nil && report.Live != "":
		c.Source, left, copied = report.Live, "the job's copy of its source, "+report.Source+",", report.Source
	default:
		return c, nil
	}
	from, err := s.Live(ctx, endpoint.Parse(c.Source), sourceConf)
	if err == nil {
		c.Snapshot, err = release(ctx, from, target.JobDir(), copied)
	}
	if err != nil {
		err = fmt.Errorf("%s is left: %w", left, err)
	}
	return c, err
}

// release removes a job's copy of its source, or without one all that sync has taken. It returns the last snapshot that it deleted.
func release(ctx context.Context, from *live.Table, jobDir storage.Path, copied string) (string, error) {
	if copied == "" {
		names, err := from.ReleaseAll(ctx, jobDir)
		if len(names) == 0 {
			return "", err
		}
		return names[len(names)-1], err
	}
	kept, err := from.Storage.Path(copied)
	if err != nil {
		return "", err
	}
	if deleted, err := from.Release(ctx, jobDir, kept); !deleted {
		return "", err
	}
	return kept.Base(), nil
}
