package catchup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hshift/hshift/internal/catchup/delta"
	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/fault"
	"github.com/hshift/hshift/internal/hbase/snapshot"
	"github.com/hshift/hshift/internal/job"
	"github.com/hshift/hshift/internal/rows/transform"
)

// begin finds out what the table reflects, and takes over from any sync that is running.
func (s *syncer) begin(ctx context.Context) error {
	schema, err := s.Client.Schema(ctx, s.URL.Table)
	if err != nil {
		return err
	}
	f, err := s.gather(ctx, schema)
	if err != nil {
		return err
	}
	if s.from != nil && f.phase() == cutOver && f.own.Former == "" { // a command may have died between the GO and this
		if err := s.redirect(ctx, f.own); err != nil {
			return err
		}
	}
	start, err := decide(f)
	if err != nil {
		return err
	}
	s.state, s.frozen = start.state, start.phase == frozen
	if err := s.state.choose(f.plan); err != nil {
		return err
	}
	if s.base, err = s.open(ctx, s.state.Base); err != nil {
		return err
	}
	if err := s.checkSource(ctx); err != nil {
		return err
	}
	if err := delta.Check(s.state.Settings, s.o.Functions, s.base, schema); err != nil {
		return err
	}
	if err := s.chooseIndexes(ctx, schema); err != nil {
		return err
	}
	if s.from != nil {
		if err := s.findWayBack(ctx, schema, f.other); err != nil {
			return err
		}
	}
	if err := s.choosePeers(ctx, schema, start.adopt); err != nil {
		return err
	}
	if start.adopt {
		s.state.Epoch = rand.Text()
		if err := s.adopt(ctx); err != nil {
			return err
		}
		if err := s.callBack(ctx); err != nil {
			return err
		}
	}
	if err := s.storePeers(ctx); err != nil {
		return err
	}
	if err := s.file.Write(ctx, s.state); err != nil {
		return err
	}
	if err := s.sweep(ctx); err != nil {
		return err
	}
	if err := s.openCopies(ctx); err != nil {
		return err
	}
	return s.settle(ctx)
}

// gather reads all that decide goes by.
func (s *syncer) gather(ctx context.Context, schema *snapshot.Schema) (f facts, err error) {
	f = facts{target: s.URL, staging: s.Work.String(), key: s.spec.Key, tableKey: schema.Attributes[transform.KeyAttribute]}
	if s.from != nil {
		from, err := s.from.Client.Schema(ctx, s.from.URL.Table)
		if err != nil {
			return f, err
		}
		f.source, f.sourceReadOnly = &s.from.URL, from.ReadOnly()
		if f.other, err = s.stateOfSource(ctx); err != nil {
			return f, err
		}
	}
	if f.base, err = s.givenBase(ctx); err != nil {
		return f, err
	}
	if f.plan, err = job.PlanIn(ctx, s.JobDir()); err != nil {
		return f, err
	}
	if f.migrated, err = s.Migrated(ctx); err != nil {
		return f, err
	}
	if f.own, err = s.file.Read(ctx); err == nil && f.plan != nil && (f.own == nil || f.own.Job != f.plan.ID) {
		f.outputs, err = s.ReadOtherOutputs(ctx)
	}
	return f, err
}

// givenBase returns the snapshot that the user says the table is a copy of, or nil.
func (s *syncer) givenBase(ctx context.Context) (*Moment, error) {
	if s.spec.Base == "" {
		return nil, nil
	}
	spec := s.spec.Source.Beside(endpoint.Parse(s.spec.Base), "", "")
	if s.from != nil && snapshot.CheckName(s.spec.Base) == nil {
		spec = s.spec.Source.Beside(s.spec.Source.Location, s.spec.Base, "")
	}
	table, err := s.session.Source(spec).Table(ctx)
	if err != nil {
		return nil, err
	}
	base, err := momentOf(ctx, table)
	return &base, err
}

// stateOfSource returns the state of a sync in the other direction, or nil.
func (s *syncer) stateOfSource(ctx context.Context) (*State, error) {
	other, err := s.from.Target(ctx, s.spec.Staging)
	if errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrUsage) {
		return nil, nil // it cannot have been a target, or not with this staging directory
	} else if err != nil {
		return nil, err
	}
	state, err := stateFile(other).Read(ctx)
	if err != nil || state == nil {
		return nil, err
	}
	root, err := s.Root(ctx)
	if err != nil || state.Root != root.String() || state.Table != s.URL.Table.String() {
		return nil, err
	}
	return state, nil
}

// checkSource refuses a source that is not the table of the base, since the target would be turned into it.
func (s *syncer) checkSource(ctx context.Context) error {
	base, err := describe(ctx, s.base)
	if err != nil {
		return err
	}
	s.state.Base.Taken, s.state.Table = base.Taken, s.base.Schema.Name.String()
	if s.from == nil {
		return delta.CheckSameTable(s.base.Schema, s.snapshot.Schema)
	}
	schema, err := s.from.Client.Schema(ctx, s.from.URL.Table)
	if err != nil {
		return err
	}
	if err := s.from.CheckApart(s.Target); err != nil {
		return err
	}
	root, err := s.from.Root(ctx)
	if err != nil {
		return err
	}
	if s.state.Root == "" && s.state.Settings.Live != "" {
		s.state.Root = s.base.Path.Parent().Parent().String()
	}
	if s.state.Root != "" && s.state.Root != root.String() {
		return fmt.Errorf("table %s was built from the cluster in %s, not from that in %s", s.URL.Table, s.state.Root, root)
	}
	s.state.Root, s.state.Settings.Live = root.String(), s.from.URL.String()
	return delta.CheckSameTable(s.base.Schema, schema)
}

// adopt makes sure that a table which sync has not been the only one to write
// shows just what the base does, and holds nothing hidden that could show later or hide a put.
func (s *syncer) adopt(ctx context.Context) error {
	s.Notef("table %s must first prove equal to snapshot %s under the key '%s'", s.URL.Table, s.base.Snapshot, s.state.Settings.Key)
	left := leftovers{syncer: s, asOf: time.Now().UnixMilli(), clean: new(sync.Map)}
	s.state.Base.AsOf, s.state.Base.Expires = left.asOf, 0
	var found []obstacle
	table, release, err := s.ReadAs(ctx, s.VerifyName())
	if err == nil {
		_, err = s.compareWhole(ctx, table, left.asOf)
	}
	if err == nil {
		found, err = left.in(ctx, table)
	}
	if err := errors.Join(err, release()); err != nil {
		return err
	}
	if err := s.checkPurgeable(table.Schema, found); err != nil {
		return err
	}
	if table.Schema.ReadOnly() {
		s.Notef("making table %s writable", s.URL.Table)
		if err := s.SetReadOnly(ctx, false); err != nil {
			return err
		}
	}
	return s.purge(ctx, found, left.find)
}

// checkTarget refuses a table that has been altered, or emptied, since the last round.
func (s *syncer) checkTarget(ctx context.Context) (*snapshot.Schema, error) {
	schema, empty, err := s.Look(ctx)
	if err == nil && schema != nil && (!schema.ReadOnly() || schema.Attributes[attrSealed] != "") {
		schema, err = s.hold(ctx, schema)
	}
	switch {
	case err != nil:
		return nil, err
	case schema == nil:
		return nil, fmt.Errorf("table %s has been dropped; migrate again", s.URL.Table)
	case schema.ReadOnly():
		return nil, fmt.Errorf("table %s is read-only; %s", s.URL.Table, howToWrite(s.Table))
	case empty && s.state.Pending == nil:
		chain, err := s.state.Settings.Chain(s.base, time.Now().Add(clockSlack).UnixMilli(), s.o.Functions)
		if err != nil {
			return nil, err
		}
		rows := chain.Scan(ctx, job.TableInput(s.base), nil, nil)
		defer rows.Close()
		if rows.Next() {
			return nil, fmt.Errorf("table %s has been emptied since it was built; migrate again", s.URL.Table)
		}
		if err := rows.Err(); err != nil {
			return nil, err
		}
	}
	return schema, delta.Check(s.state.Settings, s.o.Functions, s.base, schema)
}
