package live

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hshift/hshift/internal/delta"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/snapshot"
	"github.com/hshift/hshift/internal/source"
)

func (t *Table) howToWrite() string {
	return fmt.Sprintf("`hshift table alter %s --set %s=false` makes it writable again", t.URL, snapshot.AttrReadOnly)
}

// setReadOnly alters the table even if its schema says so already: only that waits for the regions of an alteration that was interrupted.
func (t *Table) setReadOnly(ctx context.Context, on bool) error {
	schema, err := t.cluster.Schema(ctx, t.URL.Table)
	if err != nil {
		return err
	}
	if on {
		schema.Attributes[snapshot.AttrReadOnly] = "true"
	} else {
		delete(schema.Attributes, snapshot.AttrReadOnly)
	}
	return t.cluster.ModifyTable(ctx, schema)
}

// CutOver makes the live source read-only, and returns nil if the table has then
// been proved to hold what the source does. Any error is a no-go.
func (s *Sync) CutOver(ctx context.Context, report func(*Round)) error {
	from := s.o.From
	// This keeps the last round short, and what would stop it shows before the downtime.
	if err := s.CatchUp(ctx, report); err != nil {
		if s.base.Schema.ReadOnly() {
			return fmt.Errorf("%w\nTable %s is read-only; %s", err, from.URL.Table, from.howToWrite())
		}
		return err
	}
	s.note(fmt.Sprintf("making table %s read-only; %s", from.URL.Table, from.howToWrite()))
	defer s.tidyUp(ctx)
	if err := s.lastRound(ctx, report); err != nil {
		return fmt.Errorf("%w\nTable %s is left read-only: the same command tries again, and %s", err, from.URL.Table, from.howToWrite())
	}
	return nil
}

func (s *Sync) lastRound(ctx context.Context, report func(*Round)) error {
	if err := s.o.From.setReadOnly(ctx, true); err != nil {
		return err
	}
	if err := s.CatchUp(ctx, report); err != nil {
		return err
	}
	if _, err := s.ReleaseAll(ctx, s.JobDir()); err != nil { // those of earlier cut-overs
		return err
	}
	table, release, err := s.readAs(ctx, s.nameFor(s.JobDir())+"-cutover-"+strings.ToLower(rand.Text()[:8]))
	if err == nil && s.o.Verify == ProveAll {
		err = s.prove(ctx, table)
	}
	var m Moment
	if err == nil {
		m, err = describe(ctx, table)
	}
	if err == nil {
		err = s.checkUnchanged(ctx)
	}
	if err != nil {
		return errors.Join(err, release())
	}
	s.state.CutOver = &m
	return s.file.save(ctx, s.state)
}

// checkUnchanged looks for what a read-only table still takes: bulk loads.
func (s *Sync) checkUnchanged(ctx context.Context) error {
	_, now, err := s.next(ctx)
	if err != nil {
		return err
	}
	if !now.Schema.ReadOnly() {
		return fault.Newf(fault.ErrDiffers, "table %s has been made writable during the cut-over", now.Schema.Name)
	}
	d, err := s.compare(ctx, s.work.Join(roundPrefix+rand.Text()), now, s.state.Base.AsOf, nil)
	if err == nil && d.Rows > 0 {
		err = fault.Newf(fault.ErrDiffers, "%d row(s) of table %s have changed since the last round, although it is read-only; stop whatever bulk-loads into it", d.Rows, now.Schema.Name)
	}
	return err
}

// Prove compares the whole table with the snapshot that it reflects, and each index with the table.
func (s *Sync) Prove(ctx context.Context) error {
	table, release, err := s.readAs(ctx, s.proofName())
	if err == nil {
		err = s.prove(ctx, table)
	}
	return errors.Join(err, release())
}

func (s *Sync) prove(ctx context.Context, table *source.Table) error {
	if err := s.proveData(ctx, table); err != nil {
		return err
	}
	for _, location := range s.Indexes() {
		check, err := s.indexes[location].Check(ctx, table, s.state.Base.AsOf, s.o.Options)
		if err != nil {
			return err
		}
		if !check.Equal {
			return s.errIndexDiffers(location, check)
		}
	}
	return nil
}

func (s *Sync) proveData(ctx context.Context, table *source.Table) error {
	// The table may have dropped what has expired since the round, so the present is
	// the better instant, unless an expiry could have changed more than its own cell.
	asOf, base := time.Now().UnixMilli(), s.state.Base
	if delta.ReadsValues(s.state.Settings) || base.Expires < asOf {
		asOf = base.AsOf
	}
	o := s.o.Options
	o.Settings, o.Source = s.state.Settings, job.TableInput(s.base)
	o.AsOf, o.Scratch, o.Keep, o.Drop = &asOf, "", nil, nil
	c, err := job.Compare(ctx, o, table)
	if err != nil || c.Equal {
		return err
	}
	return differs(fmt.Sprintf("table %s does not hold what snapshot %s does under the key '%s'; did something else write to it?", s.URL.Table, s.base.Snapshot, o.Key), c.Differences)
}
