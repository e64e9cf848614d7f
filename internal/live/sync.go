package live

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/delta"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/observer"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// SyncOptions describe how a table is kept up with its source.
type SyncOptions struct {
	// Of these, only the means to run a job and the scratch directory count.
	job.Options
	// From is the live source, and Snapshot is set if the user has taken one. At least one is there.
	From     *Table
	Snapshot *source.Table
	// SourceStorage reaches the source's snapshots.
	SourceStorage *storage.Client
	Staging       Staging
	// Base and NewKey say what the table holds, where nothing has recorded that.
	Base   *source.Table
	NewKey string
	// Indexes are to follow from now on, and Forget no longer.
	Indexes, Forget []string
	OpenIndex       func(ctx context.Context, location string) (Index, error)
	Verify          Proof
	Labels          Labels
}

// A Proof says how much of the table is read back after a round.
type Proof string

// The proofs.
const (
	ProveSample  Proof = "sample"  // some of the rows that changed, through the servers
	ProveChanges Proof = "changes" // all of those
	ProveAll     Proof = "all"     // the whole table and its indexes, from snapshots
)

// A Sync carries a source's changes into a table, a round at a time. It fences
// off any earlier one. After an error, open another.
type Sync struct {
	*Target
	o       SyncOptions
	file    *stateFile
	state   *SyncState
	base    *source.Table
	indexes map[string]Index
}

// A Round is what one round did. Its JSON fields are promised.
type Round struct {
	Number int `json:"round"`
	// Resumed says that an earlier command began it.
	Resumed  bool   `json:"resumed"`
	Snapshot string `json:"snapshot"`
	// CellsRead is of both snapshots' files.
	CellsRead int64 `json:"cells_read"`
	Rows      int64 `json:"rows"`
	Puts      int64 `json:"puts"`
	Markers   int64 `json:"markers"`
	Bytes     int64 `json:"bytes"`
	// Files were bulk-loaded. The rest went through the servers' memory.
	Files int `json:"files"`
	// Compacted counts the regions that had to be rid of markers.
	Compacted    int     `json:"compacted_regions"`
	IndexChanges int64   `json:"index_changes"`
	Seconds      float64 `json:"seconds"`
	// LagSeconds is the age of the round's snapshot at its end.
	LagSeconds float64 `json:"lag_seconds"`
}

// CatchUp finishes an unfinished round, and then runs one up to the present.
func (s *Sync) CatchUp(ctx context.Context, report func(*Round)) error {
	for resumed := true; resumed; {
		r, err := s.round(ctx)
		if err != nil {
			return err
		}
		report(r)
		resumed = r.Resumed
	}
	return nil
}

func (s *Sync) round(ctx context.Context) (*Round, error) {
	started := time.Now()
	r := &Round{Number: s.state.Rounds + 1, Resumed: s.state.Pending != nil}
	defer s.tidyUp(ctx)
	status, err := s.checkTarget(ctx)
	if err != nil {
		return nil, err
	}
	next, table, err := s.next(ctx)
	if err != nil {
		return nil, err
	}
	indexes, err := s.openIndexes(ctx, status.schema)
	if err != nil {
		return nil, err
	}
	work := s.work.Join(roundPrefix + rand.Text() + observer.Pass(status.schema))
	d, err := s.compare(ctx, work, table, next.AsOf, indexes)
	if err != nil {
		return nil, err
	}
	if d.Labelled != nil && s.o.Labels != SameLabels {
		if foreign, err := s.isForeign(ctx, table); err != nil || foreign {
			return nil, cmp.Or(err, errForeignLabel(d.Labelled))
		}
	}
	if !r.Resumed && d.Rows > 0 {
		if err := s.clearWay(ctx, d, r); err != nil {
			return nil, err
		}
		// From here on, this round must be finished before any other.
		s.state.Pending = &next
		if err := s.file.save(ctx, s.state); err != nil {
			return nil, err
		}
	}
	if d.Rows > 0 {
		if err := s.apply(ctx, d, work, status.schema, indexes, r); err != nil {
			return nil, err
		}
	}
	markers, err := d.Record(ctx, s.markersDir(), s.state.Markers)
	if err != nil {
		return nil, err
	}
	next.Expires = d.Expires
	done := *s.state
	done.Rounds, done.Base, done.Pending, done.Markers = r.Number, next, nil, markers
	if err := s.file.save(ctx, &done); err != nil {
		return nil, err
	}
	s.state, s.base = &done, table
	r.Snapshot, r.CellsRead, r.Rows = table.Snapshot, d.Read, d.Rows
	r.Seconds, r.LagSeconds = time.Since(started).Seconds(), time.Since(time.UnixMilli(next.Taken)).Seconds()
	return r, nil
}

// next returns the snapshot that the round leads to.
func (s *Sync) next(ctx context.Context) (m Moment, table *source.Table, err error) {
	switch {
	case s.state.Pending != nil:
		s.note("finishing the round that was interrupted")
		m = *s.state.Pending
		table, err = s.open(ctx, m)
	case s.o.Snapshot != nil:
		table = s.o.Snapshot
		if m, err = momentOf(ctx, table); err == nil && m.Taken < s.state.Base.Taken {
			err = fmt.Errorf("snapshot %s is older than %s, which the target reflects", table.Snapshot, s.base.Snapshot)
		}
	default:
		name := s.o.From.nameFor(s.JobDir()) + "-" + strings.ToLower(rand.Text()[:8])
		if err = s.o.From.takeSnapshot(ctx, name); err != nil {
			return m, nil, err
		}
		if table, err = s.o.From.OpenSnapshot(ctx, name); err == nil {
			m, err = describe(ctx, table)
		}
	}
	if err != nil {
		return m, nil, err
	}
	return m, table, delta.CheckSameTable(s.base.Schema, table.Schema)
}

// describe returns the moment of a snapshot as of now, without a fingerprint.
func describe(ctx context.Context, table *source.Table) (Moment, error) {
	if table.Kind != source.Snapshot {
		return Moment{}, fmt.Errorf("%s is a %s, and sync compares snapshots", table.Path, table.Kind)
	}
	const limit = 1 << 20
	data, err := table.Path.Join(snapshot.InfoFile).ReadFile(ctx, limit)
	if err != nil {
		return Moment{}, err
	}
	description, err := snapshot.UnmarshalDescription(data)
	return Moment{Snapshot: table.Path.String(), Taken: description.Created, AsOf: time.Now().UnixMilli()}, err
}

func momentOf(ctx context.Context, table *source.Table) (Moment, error) {
	m, err := describe(ctx, table)
	if err != nil {
		return m, err
	}
	survey, err := table.Survey(ctx)
	if err == nil {
		m.Fingerprint = survey.Fingerprint
	}
	return m, err
}

func (s *Sync) open(ctx context.Context, m Moment) (*source.Table, error) {
	path, err := s.o.SourceStorage.Path(m.Snapshot)
	if err != nil {
		return nil, err
	}
	table, err := source.Open(ctx, path, source.Options{})
	if err == nil && m.Fingerprint != "" {
		var now Moment
		if now, err = momentOf(ctx, table); err == nil && now.Fingerprint != m.Fingerprint {
			err = errors.New("another snapshot has taken its name")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("sync needs %s, which table %s reflects, and without it the table must be migrated anew: %w", m.Snapshot, s.URL.Table, err)
	}
	return table, nil
}

func (s *Sync) compare(ctx context.Context, work storage.Path, table *source.Table, asOf int64, indexes []Index) (*delta.Delta, error) {
	o := delta.Options{
		Settings: s.state.Settings, Resources: s.o.Resources, Observer: s.o.Observer, Dir: work.Join("scratch"),
		Old: delta.Side{Table: s.base, AsOf: s.state.Base.AsOf}, New: delta.Side{Table: table, AsOf: asOf}, Expires: s.state.Base.Expires,
	}
	for _, x := range indexes {
		o.Indexes = append(o.Indexes, x.Describe())
	}
	if s.o.Scratch != "" {
		scratch, err := s.scratch()
		if err != nil {
			return nil, err
		}
		o.Dir = scratch
	}
	return delta.Compute(ctx, o)
}

func (s *Sync) scratch() (storage.Path, error) {
	dir, err := s.o.Storage.Path(s.o.Scratch)
	if err == nil {
		err = source.CheckOutside(s.base.Dirs, "scratch directory", dir)
	}
	return dir.Join("hshift-sync-" + shortHash(s.work.String())), err
}
